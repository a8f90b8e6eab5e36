faceveil_test(video_app_test DRIVER
  SLOW AnEndlessPipe Covers[.] EveryOrdinaryFile FacesAreFoundCloseUp
       FacesOfEverySize HaarDoesNotDependOn TheLargestFaces TheSummaryTellsWhen
       ALongPanorama ASlowOneIsNot AnEllipseSpares EachOrientation LossyFacesAreSmall
       Copies[.]APicture Copies[.]TheDelay Copies[.]Neighbours Copies[.]SmallFaces
       /RealClip[.] TheSamplesFaces PhotosHideTheirFace OthersStayConcealedWhere ALockedKeyNeeds
       ManyFinishedFiles ACameraIsStillAsked ResumesOnceItCanWrite RetentionLeavesAChain
  SOURCES analyze_test.cpp archives_test.cpp awkward_test.cpp command_line_test.cpp copies_test.cpp
          containers_test.cpp coverage_test.cpp evaluate_test.cpp photos_test.cpp reported_test.cpp
          detection_test.cpp downloads_test.cpp fake_camera.cpp folders_test.cpp inputs_test.cpp
          irregular_test.cpp limits_test.cpp live_test.cpp models_test.cpp outputs_test.cpp
          pipes_test.cpp recording_editor.cpp reseal_test.cpp round_trip_test.cpp signatures_test.cpp
          sound_test.cpp tampering_test.cpp terminal_test.cpp tls_test.cpp tracks_test.cpp workspace.cpp
          live_outputs_test.cpp review_test.cpp serve_test.cpp site_file_test.cpp
  LIBRARIES faceveil::video fmt::fmt OpenSSL::SSL nlohmann_json::nlohmann_json
            PkgConfig::FACEVEIL_FFMPEG faceveil_opencv)
add_dependencies(video_app_test faceveil)
target_compile_definitions(video_app_test PRIVATE FACEVEIL_PROGRAM="$<TARGET_FILE:faceveil>"
                                                  FACEVEIL_CASCADE_DIR="${FACEVEIL_CASCADE_DIR}")

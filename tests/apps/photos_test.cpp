// Concealed photos: what they show, what they hold, and what is refused.
#include <random>

#include "faceveil/keys.hpp"
#include "tests/apps/photo_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(Photos, EveryKindShowsItsPictureAndComesBackByteForByte) {
  const std::pair<const char*, const char*> kKinds[] = {
      {"a.JPG", "vips jpegsave scene.png a.JPG --Q 95"},
      {"progressive.jpg", "jpegtran -progressive a.JPG >progressive.jpg"},
      {"arithmetic.jpg", "jpegtran -arithmetic a.JPG >arithmetic.jpg"},
      {"unended.jpg", "head -c -2 a.JPG >unended.jpg"},
      {"pair.mpo", "cat a.JPG a.JPG >pair.mpo"},
      {"misnamed.heic", "cp a.JPG misnamed.heic"},
      {"cmyk.jpg", "vips icc_transform scene.png cmyk.jpg[Q=95] cmyk --input-profile srgb"},
      {"deep.png", "ffmpeg -i scene.png -pix_fmt rgb48be deep.png"},
      {"palette.png", "vips copy scene.png palette.png[palette,interlace]"},
      {"a.heic", "vips copy scene.png a.heic[Q=90,bitdepth=8]"},
      {"ten.avif", "avifenc -s 10 -d 10 --min 0 --max 10 scene.png ten.avif"},
      {"a.webp", "vips copy scene.png a.webp[lossless]"},
      {"a.gif", "vips copy scene.png a.gif"},
      {"tiles.tif", "vips copy scene.png tiles.tif[tile,compression=jpeg,Q=95,bigtiff]"},
      {"pages.tiff", "vips copy scene.png one.tif; tiffcp -p separate one.tif one.tif pages.tiff"},
      {"planes.tif", "tiffcp -p separate -t -w 32 -l 48 one.tif planes.tif"},
      {"ycbcr.tif", "ffmpeg -i scene.png -vf scale=out_range=pc -pix_fmt yuv420p ycbcr.tif"},
      {"spare.tif", "vips bandjoin_const scene.png spare.tif 0; tiffset -s 338 1 0 spare.tif"},
      {"lab.tif", "vips colourspace scene.png lab.tif lab"},
      {"a.bmp", "ffmpeg -i scene.png a.bmp"},
      {"a.ppm", "ffmpeg -i scene.png a.ppm"}};
  const std::string scene = shown("scene.png");
  for (const auto& [name, recipe] : kKinds) {
    SCOPED_TRACE(name);
    sh(recipe);
    ASSERT_THAT(conceal(fmt::format("{} -o veiled.png", name)), Succeeds());
    // Print has duller colours.
    EXPECT_GT(psnr(shown("veiled.png"), scene), name == std::string("cmyk.jpg") ? 10 : 24);
    EXPECT_TRUE(is_black("veiled.png"));
    ASSERT_THAT(faceveil(fmt::format("decrypt veiled.png -i m.key -o back-{}", name)), Succeeds());
    EXPECT_EQ(bytes(fmt::format("back-{}", name)), bytes(name));
  }
}

TEST_F(Photos, AnotherExtensionGivesThePictureAndOnlyTheOwnerReadsIt) {
  sh("vips copy scene.png a.webp[lossless]");
  ASSERT_THAT(conceal("a.webp -o veiled.jpg"), Succeeds());
  for (const std::string name : {"b.png", "b.tif", "b.jpg", "b.avif"}) {
    ASSERT_THAT(faceveil("decrypt veiled.jpg -i m.key -o " + name), Succeeds());
    EXPECT_GT(psnr(shown(name, "0 0 96 64"), shown("scene.png", "0 0 96 64")), 30) << name;
    EXPECT_EQ(sh("stat -c %a " + name), "600\n");
  }
  EXPECT_THAT(faceveil("decrypt veiled.jpg -i m.key -o b.mp4"),
              ExitsWith(2, ".webp for the original"));
  EXPECT_EQ(sh("faceveil encrypt - -r k.pub --detector none -o piped.jpg <a.webp >/dev/null\n"
               "faceveil decrypt piped.jpg -i k.key -o -"),
            bytes("a.webp"));
}

TEST_F(Photos, EachOrientationIsAppliedAndNotStatedAgain) {
  for (int code = 1; code <= 8; ++code) {
    const std::string name = code % 2 == 0 ? "a.jpg" : "a.tif";
    sh(fmt::format(
        "vips copy scene.png {0}[Q=95]; exiftool -n -Orientation={1} -overwrite_original {0}", name,
        code));
    ASSERT_THAT(conceal(name + " -o veiled.png"), Succeeds());
    EXPECT_GT(psnr(shown("veiled.png"), shown(name)), 40) << code;
    EXPECT_TRUE(is_black("veiled.png")) << code;
  }
}

TEST_F(Photos, ShowTheirDateAndNoOtherMetadata) {
  sh(R"(vips copy scene.png a.jpg; vips thumbnail scene.png small.jpg 32
        exiftool '-ThumbnailImage<=small.jpg' -GPSLatitude=48.85 -GPSLatitudeRef=N -Artist=Secret \
          -XMP:GPSLongitude=2.29 -XMP:City=Secret -Comment=Secret -XMP-GPano:ProjectionType=equirectangular \
          '-DateTimeOriginal=2020:01:02 03:04:05' a.jpg
        cat sample.mp4 >>a.jpg)");
  for (const std::string name : {"veiled.jpg", "veiled.png"}) {
    ASSERT_THAT(conceal("a.jpg -o " + name), Succeeds());
    EXPECT_THAT(exiftool(name), AllOf(HasSubstr("2020:01:02 03:04:05"),
                                      HasSubstr("equirectangular"), Not(HasSubstr("GPS")),
                                      Not(HasSubstr("Thumbnail")), Not(HasSubstr("Warning"))));
    EXPECT_THAT(bytes(name), AllOf(Not(HasSubstr("Secret")), Not(HasSubstr("ftyp"))));
    ASSERT_THAT(conceal("a.jpg --keep-location -o " + name), Succeeds());
    EXPECT_THAT(exiftool("-n " + name), HasSubstr("GPSLatitude: 48.85"));
  }
  ASSERT_THAT(faceveil("decrypt veiled.jpg -i m.key --track 0 -o part.jpg"), Succeeds());
  EXPECT_THAT(exiftool("part.jpg"), AllOf(Not(HasSubstr("GPS")), Not(HasSubstr("Thumbnail"))));
}

TEST_F(Photos, KeepTheirColoursHoweverTheyAreStated) {
  sh("vips linear scene.png dull.png 0.6 50 --uchar; vips icc_transform dull.png wide.png p3 "
     "--input-profile srgb");
  for (const std::string name : {"veiled.jpg", "veiled.png"}) {
    ASSERT_THAT(conceal("wide.png -o " + name), Succeeds());
    EXPECT_GT(psnr(shown(name), shown("dull.png")), 34) << name;
  }
  // Half of all light is 188 in sRGB.
  sh("ffmpeg -f lavfi -i color=0x808080:96x64,format=rgb24 -frames:v 1 linear.png; exiftool "
     "-PNG:Gamma=1 linear.png\n"
     "ffmpeg -f lavfi -i color=0x808080:96x64 -frames:v 1 -color_trc linear -color_primaries bt709 "
     "linear.avif");
  for (const std::string name : {"linear.png", "linear.avif"}) {
    ASSERT_THAT(conceal(name + " -o veiled.jpg"), Succeeds());
    EXPECT_NEAR(static_cast<unsigned char>(shown("veiled.jpg")[0]), 188, 2) << name;
  }
}

TEST_F(Photos, ShowNothingThatWasTransparent) {
  ffmpeg(
      "-i scene.png -vf format=gbrap,geq=r=r(X\\,Y):g=g(X\\,Y):b=b(X\\,Y):a=255*lt(Y\\,32) "
      "cut.png");
  ASSERT_THAT(conceal("cut.png -o veiled.png"), Succeeds());
  EXPECT_EQ(ffmpeg("-i veiled.png -vf crop=96:32:0:32 -f rawvideo -pix_fmt rgba -"),
            std::string(96 * 32 * 4, 0));
  EXPECT_THAT(conceal("cut.png -o veiled.jpg"), ExitsWith(0, "transparent parts as white"));
  EXPECT_EQ(shown("veiled.jpg"), std::string(64 * 32 * 3, '\xFF'));
}

TEST_F(Photos, AnAvifIsCroppedTurnedAndMirroredTogetherWithItsAlpha) {
  ffmpeg(
      "-i scene.png -vf format=gbrap,geq=r=r(X\\,Y):g=g(X\\,Y):b=b(X\\,Y):a=255*lt(Y\\,32) "
      "cut.png");
  const char* turns[] = {"null", "transpose=cclock", "hflip,vflip", "transpose=clock"};
  const char* mirrors[] = {"vflip", "hflip"};
  for (int code = 0; code < 8; ++code) {
    sh(fmt::format(
        "avifenc -s 10 -d 10 --min 0 --max 0 --crop 16,0,80,64 --irot {} --imir {} cut.png a.avif",
        code / 2, code % 2));
    ffmpeg(fmt::format("-i cut.png -vf crop=80:64:16:0,{},{} expected.png", turns[code / 2],
                       mirrors[code % 2]));
    ASSERT_THAT(faceveil("encrypt a.avif -r m.pub --detector none -fo veiled.png"), Succeeds());
    EXPECT_GT(psnr(ffmpeg("-i veiled.png -f rawvideo -pix_fmt rgba -"),
                   ffmpeg("-i expected.png -vf format=gbrap,premultiply=inplace=1 -f rawvideo "
                          "-pix_fmt rgba -")),
              40)
        << code;
  }
}

TEST_F(Photos, AFaceThatOnlyTheAlphaDrawsIsFound) {
  REQUIRE_DATA(yunet());
  sh("ffmpeg -i sample.mp4 -frames:v 1 -pix_fmt gray face.png; vips invert face.png ink.png");
  for (const auto& [colour, alpha] : {std::pair(255, "face.png"), {0, "ink.png"}}) {
    sh(fmt::format("vips linear face.png flat.v 0 {} --uchar; vips bandjoin 'flat.v {}' drawn.png",
                   colour, alpha));
    EXPECT_GE(
        json("encrypt drawn.png -r m.pub -fo veiled.png --model " + yunet().string())["faces"], 1)
        << colour;
  }
}

TEST_F(Photos, AJpegGrowsAtMostTwoAndAHalfTimesUnderEveryScheme) {
  SecretKey::generate(Scheme::NewHope2048).save(path("l.key"), path("l.pub"));
  ffmpeg("-i sample.mp4 -frames:v 1 frame.png");
  for (const int quality : {15, 75, 100}) {
    sh(fmt::format("vips jpegsave frame.png a.jpg --Q {} --strip --optimize-coding --interlace",
                   quality));
    for (const char* key : {"k", "l", "m"}) {
      json(
          fmt::format("encrypt a.jpg -r {}.pub --detector none --conceal 0,0,200,200 --mask noise "
                      "-fo veiled.jpg",
                      key));
      EXPECT_LE(bytes("veiled.jpg").size(), 2.5 * bytes("a.jpg").size()) << quality << key;
    }
  }
}

TEST_F(Photos, ATrackIsRestoredAndTheOthersStayConcealed) {
  write_file(path("boxes.csv"), "frame,x,y,w,h,track\n0,8,8,24,16,1\n0,24,8,40,16,2\n");
  ASSERT_THAT(encrypt_boxes("scene.png -o veiled.png"), Succeeds());
  EXPECT_EQ(faceveil("inspect veiled.png --regions").out, bytes("boxes.csv"));
  EXPECT_EQ(json("decrypt veiled.png -i k.key --track 2 -o part.png --sheet sheet.png")["faces"],
            1);
  EXPECT_TRUE(is_black("part.png", "8 8 24 16"));
  EXPECT_EQ(shown("part.png", "32 8 32 16"), shown("scene.png", "32 8 32 16"));
  EXPECT_EQ(video_facts("sheet.png", "width"), "192");
  EXPECT_THAT(faceveil("decrypt veiled.png -i k.key --track 3 -o none.png"),
              ExitsWith(1, "has no track 3"));
}

TEST_F(Photos, AnyChangedSealedByteIsRefused) {
  for (const std::string name : {"veiled.jpg", "veiled.png"}) {
    ASSERT_THAT(conceal("scene.png -o " + name), Succeeds());
    const std::string file = bytes(name);
    // From the segment's own marker or length to its last byte.
    const std::size_t body = file.find("faceveil sealed"),
                      start = body - (name == "veiled.jpg" ? 4 : 8);
    const std::size_t end = body + 20 + 80 + 24 + 1184 + bytes("scene.png").size() + 16;
    std::filesystem::remove_all(path("changed"));
    std::filesystem::create_directory(path("changed"));
    std::size_t count = 0;
    for (std::size_t at = end; at-- > start; ++count) {
      std::string changed = file;
      changed[at] ^= static_cast<char>(1 << at % 8);
      write_file(path(fmt::format("changed/{}-{}", at, name)), changed);
      if (at > body + 200) at -= 20;
    }
    const Outcome outcome = faceveil("verify changed -i m.key --json");
    EXPECT_EQ(outcome.status, 3);
    const Json files = Json::parse(outcome.out)["files"];
    ASSERT_EQ(files.size(), count);
    for (const Json& each : files) EXPECT_EQ(each["status"], "refused") << each;
  }
  EXPECT_THAT(faceveil("decrypt veiled.jpg -i k.key -o back.png"), ExitsWith(3, "wrong key"));
  EXPECT_FALSE(files().contains("back.png"));
}

TEST_F(Photos, AStrippedOneSaysSoAndAnEditedOneStillOpens) {
  ASSERT_THAT(conceal("scene.png -o veiled.jpg"), Succeeds());
  sh("jpegtran -copy none veiled.jpg >stripped.jpg; jpegtran -copy all -rotate 180 veiled.jpg "
     ">turned.jpg\n"
     "exiftool -Keywords=holiday -o tagged.jpg veiled.jpg");
  for (const std::string command : {"inspect", "verify -i m.key", "decrypt -i m.key -o b.png"}) {
    EXPECT_THAT(faceveil(command + " stripped.jpg"), ExitsWith(1, "has been stripped"));
  }
  EXPECT_THAT(faceveil("decrypt turned.jpg -i m.key -o back.png"),
              ExitsWith(0, "picture has been changed"));
  EXPECT_EQ(bytes("back.png"), bytes("scene.png"));
  EXPECT_THAT(faceveil("verify tagged.jpg -i m.key"),
              AllOf(Succeeds(), Not(ExitsWith(0, "warning"))));
}

TEST_F(Photos, ALargeFileIsCarriedInSeveralPieces) {
  std::string file = bytes("scene.png");
  std::mt19937 random(1);
  while (file.size() < 2'500'000) file += static_cast<char>(random());
  write_file(path("large.png"), file);
  for (const std::string name : {"veiled.jpg", "veiled.png"}) {
    ASSERT_THAT(conceal("large.png -o " + name), Succeeds());
    EXPECT_TRUE(is_black(name));
    EXPECT_EQ(video_facts(name, "width,height"), "96,64");
    EXPECT_EQ(faceveil("decrypt -i m.key -o - " + name).out, file);
    write_file(path("cut"), bytes(name).substr(0, 1'500'000));
    EXPECT_THAT(faceveil("verify cut -i m.key"), ExitsWith(3, "altered"));
  }
}

TEST_F(Photos, WhatCannotBeConcealedIsRefusedByItsCause) {
  sh(R"(vips copy scene.png a.jpg; head -c 1500 a.jpg >cut.jpg; echo text >text.jpg; cp a.jpg raw.CR2
        echo 8BPS >layers.psd; ffmpeg -f lavfi -i testsrc2=96x64:10:0.3 moving.gif
        truncate -s 1025M a.jpg)");
  // Its header claims 20000x20000, and nothing could decode it.
  std::string vast = bytes("cut.jpg");
  vast.replace(vast.find("\xFF\xC0") + 5, 4, "N N ");
  write_file(path("vast.jpg"), vast);
  ASSERT_THAT(conceal("scene.png -o done.jpg"), Succeeds());
  const std::set<std::string> before = files();
  for (const auto& [arguments, status, cause] :
       std::vector<std::tuple<std::string, int, std::string>>{
           {"cut.jpg -o out.jpg", 1, "cut short"},
           {"text.jpg -o out.jpg", 1, "is not a JPEG"},
           {"raw.CR2 -o out.jpg", 1, "raw file"},
           {"raw.CR2 -o out.mp4", 1, "raw file"},
           {"layers.psd -o out.jpg", 1, "Photoshop"},
           {"a.jpg -o out.jpg", 1, "1 GiB"},
           {"vast.jpg -o out.jpg", 1, "250 megapixels"},
           {"done.jpg -o out.jpg", 1, "concealed photo already"},
           {"done.jpg -o out.mp4", 1, "concealed photo already"},
           {"moving.gif -o out.png", 2, "an animation"},
           {"sample.mp4 -o out.jpg", 2, "in .mp4"},
           {"scene.png -o out.heic", 2, "in .jpg or .png"},
           {"scene.png -o out.jpg --lossless", 2, "never lossless"}}) {
    EXPECT_THAT(conceal(arguments), ExitsWith(status, cause)) << arguments;
  }
  EXPECT_EQ(files(), before);
}

TEST_F(Photos, InAFolderBecomePhotosAndSidecarsArePassedOver) {
  sh(R"(mkdir in; cp scene.png in/e.png; echo '<plist/>' >in/IMG_1.AAE; echo '{}' >in/a.jpg.json
        for name in IMG_1.HEIC a.jpg scan.tif.jpg; do vips copy scene.png in/$name; done
        vips bandjoin_const scene.png in/f.webp 128
        ffmpeg -f lavfi -i testsrc2=96x64:10:0.3 in/moving.webp)");
  const std::string command = "encrypt in -r m.pub --detector none -o veiled --threads 3";
  EXPECT_EQ(json(command)["passed_over"], Json({"in/IMG_1.AAE", "in/a.jpg.json"}));
  EXPECT_EQ(sh("LC_ALL=C ls veiled | xargs"),
            "IMG_1.HEIC.jpg a.jpg e.png f.webp.png moving.webp.mp4 scan.tif.jpg\n");
  EXPECT_EQ(json(command)["skipped"], 6);
  EXPECT_THAT(faceveil(command + " --mask noise"), ExitsWith(1, "with other options"));
  sh("mv veiled/IMG_1.HEIC.jpg veiled/IMG_1.jpg");
  EXPECT_EQ(json("decrypt veiled -i m.key -o back")["processed"], 6);
  for (const std::string name : {"IMG_1.HEIC", "a.jpg", "e.png", "f.webp", "scan.tif.jpg"}) {
    EXPECT_EQ(bytes("back/" + name), bytes("in/" + name)) << name;
  }
  EXPECT_EQ(frame_times("back/moving.webp.mp4"), (std::vector{0.0, 0.1, 0.2}));
}

TEST_F(Photos, NoneGoesThroughATemporaryFile) {
  sh("ffmpeg -f lavfi -i testsrc2=96x64:10:0.3 moving.webp");
  const std::string encrypt =
      "TMPDIR=/no/such/folder VIPS_DISC_THRESHOLD=1 faceveil encrypt -fr m.pub --detector none ";
  for (const std::string kind : {"webp", "gif", "tif", "heic", "jpg", "png"})
    EXPECT_THAT(
        shell(fmt::format("vips copy scene.png a.{0} && {1}-o out.jpg a.{0}", kind, encrypt)),
        Succeeds())
        << kind;
  EXPECT_THAT(shell(encrypt + "moving.webp -o out.mp4"), Succeeds());
}

TEST_F(Photos, AGifThatIsDamagedPartWayDoesNotPassForWhole) {
  sh("ffmpeg -f lavfi -i testsrc2=96x64:10:1 whole.gif");
  const std::string whole = bytes("whole.gif");
  const std::size_t frame = whole.find("\x21\xF9\x04", whole.size() / 2);
  write_file(path("cut.gif"), whole.substr(0, frame + 40));
  write_file(path("broken.gif"), std::string(whole).replace(frame, 30, 30, '\x55'));
  write_file(path("owing.gif"), whole.substr(0, frame + 8));
  write_file(path("padded.gif"), std::string(whole).insert(whole.size() - 1, 1, '\0'));
  write_file(path("unended.gif"), whole.substr(0, whole.size() - 1));
  for (const std::string name : {"whole.gif", "padded.gif", "unended.gif"})
    EXPECT_EQ(json("encrypt -fr m.pub --detector none -o out.mp4 " + name)["frames"], 10) << name;
  for (const std::string name : {"cut.gif", "broken.gif", "owing.gif"})
    EXPECT_THAT(conceal(name + " -o out.mp4"), ExitsWith(1, "cut short or damaged")) << name;
}

TEST_F(Photos, ALongGifIsWholeOrRefused) {
  sh("ffmpeg -f lavfi -i testsrc2=16x16:25:168 long.gif");
  const std::string options = " -fr m.pub --detector none --preset ultrafast -o out.mp4";
  EXPECT_EQ(json("encrypt long.gif" + options)["frames"], 4200);
  const Outcome piped = shell("cat long.gif | faceveil encrypt -" + options);
  EXPECT_THAT(piped.out + piped.err,
              testing::AnyOf(HasSubstr("4200 frames"), HasSubstr("save it as a file")));
}

TEST_F(Photos, EachUnreadableOneInAFolderHasItsOwnCause) {
  sh(R"(mkdir in; vips copy scene.png a.jpg
        for n in $(seq 20); do head -c 1500 a.jpg >in/$n.jpg; head -c 300 scene.png >in/$n.png; done)");
  const Outcome outcome =
      faceveil("encrypt in -r m.pub --detector none -o veiled --threads 4 --json");
  const Json files = Json::parse(outcome.out)["files"];
  ASSERT_EQ(files.size(), 40);
  for (const Json& file : files) {
    EXPECT_EQ(file["error"].get<std::string>().find("VipsJpeg") != std::string::npos,
              file["input"].get<std::string>().ends_with(".jpg"))
        << file;
  }
}

TEST_F(Photos, FacesAreFoundAtTheFarEndOfALongPanorama) {
  REQUIRE_DATA(yunet());
  sh("ffmpeg -i sample.mp4 -frames:v 1 frame.png; vips embed frame.png long.jpg 39000 0 40000 360 "
     "--extend background --background 128");
  const std::string options = " -r m.pub --min-face 30 --model " + yunet().string();
  json("encrypt frame.png -o near.png" + options);
  json("encrypt long.jpg -o far.jpg" + options);
  const auto largest = [&](const char* file) {
    std::vector<Region> regions = sealed_regions(file);
    std::ranges::sort(regions, std::greater(), &Region::width);
    return regions.at(0);
  };
  const Region near = largest("near.png"), far = largest("far.jpg");
  EXPECT_NEAR(far.x - 39000, near.x, 20);
  EXPECT_NEAR(far.y, near.y, 20);
  json("encrypt long.jpg -fo far.jpg -r m.pub --min-face 60 --detector haar");
  EXPECT_NEAR(largest("far.jpg").x - 39000, near.x, 40);
}

TEST_F(Photos, ThatFormatOneWroteStillOpen) {
  const std::filesystem::path folder = source_path("tests/apps/frozen/photos");
  for (const std::filesystem::path name : {"mlkem768.jpg", "newhope1024.png", "newhope2048.jpg"}) {
    const Outcome outcome =
        run({FACEVEIL_PROGRAM, "decrypt", folder / name, "-i",
             source_path("tests/host/frozen") / (name.stem().string() + ".secret")},
            "-o -");
    EXPECT_THAT(outcome, AllOf(Succeeds(), Not(ExitsWith(0, "changed"))));
    EXPECT_EQ(outcome.out, read_file(folder / "original.jpg"));
  }
}

}  // namespace
}  // namespace faceveil::test

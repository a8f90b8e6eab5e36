#pragma once

#include <string_view>

namespace faceveil::test {

// A stump, and a chain of three nodes that goes on once from each side, with thresholds of 0.
inline constexpr std::string_view kSmallCascade = R"(<?xml version="1.0"?>
<opencv_storage><cascade>
<stageType>BOOST</stageType><featureType>HAAR</featureType><height>6</height><width>8</width>
<featureParams><maxCatCount>0</maxCatCount></featureParams>
<stages>
  <_><stageThreshold>0.5</stageThreshold><weakClassifiers>
    <_><internalNodes>0 -1 0 0.25</internalNodes><leafValues>0.5 -1.</leafValues></_>
  </weakClassifiers></_>
  <_><stageThreshold>1.5</stageThreshold><weakClassifiers>
    <_><internalNodes>1 0 1 0. -1 2 0 -0.125 -2 -3 2 0.</internalNodes>
       <leafValues>2. 1. 0. 3.</leafValues></_>
  </weakClassifiers></_>
</stages>
<features>
  <_><rects><_>0 0 8 6 -1.</_><_>4 0 4 6 2.</_></rects></_>
  <_><rects><_>1 1 2 1 -1.</_><_>2 1 1 1 2.</_></rects><tilted>0</tilted></_>
  <_><rects><_>2 2 4 4 -1.</_><_>2 2 2 2 2.</_><_>4 4 2 2 2.</_></rects></_>
</features>
</cascade></opencv_storage>
)";

}  // namespace faceveil::test

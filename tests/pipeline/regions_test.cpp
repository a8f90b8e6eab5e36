#include "faceveil/regions.hpp"

#include <gmock/gmock.h>

#include "faceveil/error.hpp"

namespace faceveil {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Regions, ReadsTheSameTableHoweverItWasSaved) {
  for (const char* text : {
           "frame,x,y,w,h\n0,12,-3,40,50\n7,1200,8,9,10\n",
           "frame,x,y,w,h\n0,12,-3,40,50\n7,1200,8,9,10",
           "\uFEFFframe,x,y,w,h\r\n0,12,-3,40,50\r\n7,1200,8,9,10\r\n",
           "frame,x,y,w,h\r0,12,-3,40,50\r7,1200,8,9,10\r",
           "sep=;\nframe;x;y;w;h\n0;12,0;-3;40;50\n7;1200,00;8;9;10\n",
           "frame\tx\ty\tw\th\n0\t12\t-3\t40\t50\n7\t1200\t8\t9\t10\n",
           "\"frame\",\"x\",\"y\",\"w\",\"h\"\n\"0\", \"12\",-3,40,50\n7,1200,8,9,\"10\"\n",
           " Frame , X,Y\u00A0, Width, HEIGHT\n 0 , 12 ,-3,40,50\n7,+1200,8,9,10\n",
           "h,w,y,x,frame\n50,40,-3,12,0\n10,9,8,1200,7\n",
           ",frame,note,x,y,w,h\n1,0,\"a, \"\"b\"\"\nc\",12,-3,40,50\n2,7,6\" hat,1200,8,9,10\n",
           "frame,x,y,w,h,track\n0,12,-3,40,50,\n7,1200,8,9,10,0\n",
           "Faces, camera 2\n\nframe,x,y,w,h,,\n,,,,\n0,12,-3,40,50,,\n\n7,1200,8,9,10\n \n",
           "frame,x,y,w,h\n0.0,12.0,-3.0,40.00,50.\nframe,x,y,w,h\n007,1.2E+03,8,9,10\n",
       }) {
    EXPECT_THAT(parse_regions(text, "a.csv").regions,
                ElementsAre(FieldsAre(0, 12, -3, 40, 50, 0, testing::_, MaskShape::Rectangle),
                            FieldsAre(7, 1200, 8, 9, 10, 0, testing::_, MaskShape::Rectangle)))
        << text;
  }
}

TEST(Regions, FillsTheFramesBetweenATracksKeyFrames) {
  const auto boxes = [](const std::string& rows) {
    std::map<std::uint64_t, std::array<int, 4>> by_frame;
    for (const Region& box :
         parse_regions("frame,x,y,w,h,track,Keyframe\n" + rows, "a.csv").regions)
      by_frame[box.frame] = {box.x, box.y, box.width, box.height};
    return by_frame;
  };
  using testing::Pair;
  EXPECT_THAT(boxes("3,10,-3,13,10,7,TRUE\n9,1,1,1,1,7,\n0,0,0,10,10,7,1\n20,1,1,1,1,7,no\n"),
              ElementsAre(Pair(0, ElementsAre(0, 0, 10, 10)), Pair(1, ElementsAre(3, -1, 12, 10)),
                          Pair(2, ElementsAre(6, -2, 13, 10)), Pair(3, ElementsAre(10, -3, 13, 10)),
                          Pair(9, testing::_), Pair(20, testing::_)));
  for (const auto& [rows, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"0,0,0,9,9,,1\n5,0,0,9,9,,1\n", "line 2: a key frame needs a track"},
           {"0,0,0,9,9,1,1\n5,0,0,9,9,2,1\n", "line 2: track 1 has no second key frame"},
           {"0,0,0,9,9,1,1\n0,5,0,9,9,1,1\n", "line 3: track 1 has a key frame there in line 2"},
           {"0,0,0,9,9,1,1\n99999999999,5,0,9,9,1,1\n", "line 3: the key frames make more than"},
           {"0,0,0,9,9,1,maybe\n", "line 2"}}) {
    const auto read = [&boxes, text = rows] { boxes(text); };
    EXPECT_THAT(read, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST(Regions, KeepsTracksAndLineNumbers) {
  EXPECT_THAT(parse_regions("Title\r\nframe,x,y,w,h,track\r\n\r\n1,2,3,4,5,6\r\n", "a.csv").regions,
              ElementsAre(Region{1, 2, 3, 4, 5, 6, 4}));
}

// Looking over the cell anew at each quotation mark would take days.
TEST(Regions, SpacesAndQuotesAreReadInOnePass) {
  const std::string note = std::string(2'000'000, ' ') + 'a' + std::string(2'000'000, '"');
  EXPECT_THAT(parse_regions("frame,x,y,w,h,note\n1,2,3,4,5," + note, "a.csv").regions,
              ElementsAre(Region{1, 2, 3, 4, 5, 0, 2}));
}

TEST(Regions, NamesTheLineAndTheCause) {
  const std::string header = "frame,x,y,w,h\n";
  const std::pair<std::string, std::string> cases[] = {
      {"", "no header line"},
      {"0,1,2,3,4\n", "line 1: the header"},
      {"0,1,2,3,4\n" + header, "line 1: the header"},
      {"frame,x,y,w\n", "line 1: the header has no column h"},
      {"frame,x,y,w,h,X\n", "line 1: two columns are named x"},
      {header + "0,1,2,3,4\n0,1,2,3\n", "line 3: h is missing"},
      {header + "0,,2,3,4\n", "line 2: x is missing"},
      {header + "0,1,0,2,3,4\n", "line 2: it has 6 cells"},
      {header + "0,12px,2,3,4\n", "line 2: x is \"12px\", which is not a number"},
      {header + "0,nan,2,3,4\n", "line 2: x is \"nan\""},
      {header + "0,0.25,2,3,4\n", "whole number"},
      {header + "1.000,1,2,3,4\n", "ambiguous"},
      {header + "-1,1,2,3,4\n", "line 2: frame is \"-1\", but must be from 0"},
      {header + "0,1,2,0,4\n", "line 2: w is \"0\", but must be from 1"},
      {header + "0,1e30,2,3,4\n", "line 2: x is \"1e30\", but must be from"},
      {"frame,x,y,w,h,note\n0,1,2,3,4,\"big\n1,1,2,3,4,6\" hat\n", "line 2: a quotation mark"},
      {header + "0,1,2,3,4" + std::string(70'000, ',') + "5\n", "line 2: it has more than 65536"},
      {header + "0,1,2,3,\"4\n1,1,2,3,4\n", "line 2: a quotation mark"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { parse_regions(entry.first, "a.csv"); },
                ThrowsMessage<Error>(HasSubstr(entry.second)))
        << entry.first;
  }
}

}  // namespace
}  // namespace faceveil

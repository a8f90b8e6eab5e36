// What a recipient of only some faces gets of one frame.
#pragma once

#include "faceveil/recording.hpp"
#include "pipeline/restore/choice.hpp"

namespace faceveil {

// The sealer's next frame. It has the faces that `choice` takes, with any part blanked that lies in
// another's rectangle, and withholds the rest. Throws Refused for a face that cannot be decoded.
PlainFrame grant(Sealer& sealer, const PlainFrame& opened, FaceChoice& choice);

// The same for a frame that cannot be opened, and so gives nothing.
PlainFrame grant_nothing(Sealer& sealer, FrameInfo frame);

}  // namespace faceveil

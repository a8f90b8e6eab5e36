// Gathering, masking and pasting on the CPU, on the calling thread. For a pyramid's other jobs the
// CPU has OpenCV, which gives the same bytes.
#pragma once

#include "kernels/common/instruction_set.hpp"
#include "kernels/picture/jobs.hpp"

namespace faceveil::kernels::picture {

void copy_on_cpu(InstructionSet set, const Copy& job, const std::uint8_t* source,
                 std::uint8_t* target);
void fill_on_cpu(InstructionSet set, const Fill& job, std::uint8_t* target);

namespace reference {
void copy(const Copy& job, const std::uint8_t* source, std::uint8_t* target);
void fill(const Fill& job, std::uint8_t* target);
}  // namespace reference

}  // namespace faceveil::kernels::picture

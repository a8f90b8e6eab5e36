#pragma once

// Whether the instruction set that Highway is compiling for has real vectors; emulated ones would
// be no faster than the reference. The -inl headers must be included for the other sets too, and
// leave themselves empty, or their include guards would fall out of step with Highway's.
#define FACEVEIL_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

//===- Fuzz.h - What a fuzz target defines ----------------------*- C++ -*-===//

#ifndef TIRX_TEST_FUZZ_FUZZ_H
#define TIRX_TEST_FUZZ_FUZZ_H

#include <string_view>

namespace tirx {

/// Feeds `input` to the code under test. A refusal is as good as a result; a
/// crash, a failed assertion, a leak or a hang is a fault.
void fuzz(std::string_view input);

} // namespace tirx

#endif // TIRX_TEST_FUZZ_FUZZ_H

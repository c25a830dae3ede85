//===- Results.h - Assertions on Result and Status --------------*- C++ -*-===//
//
// Where a test needs the value, `.value()` is enough: GoogleTest reports the
// message of the exception.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TEST_SUPPORT_RESULTS_H
#define FUSER_TEST_SUPPORT_RESULTS_H

#include "fuser/Runtime/Result.h"

#include <gmock/gmock.h>

namespace fuser {

/// Lets GoogleTest print a result.
template <typename T>
void PrintTo(const Result<T> &result, // NOLINT(readability-identifier-naming)
             std::ostream *stream) {
  if (result)
    *stream << "success";
  else
    *stream << "error of kind " << static_cast<int>(result.error().kind) << ": "
            << result.error().message;
}

namespace test {

MATCHER(succeeds, "") { return static_cast<bool>(arg); }

/// Matches an error of that kind whose message contains `text`.
MATCHER_P2(failsWith, kind, text, "") {
  return !arg && arg.error().kind == kind && arg.error().message.contains(text);
}

} // namespace test
} // namespace fuser

#define ASSERT_OK(result) ASSERT_THAT(result, ::fuser::test::succeeds())
#define EXPECT_OK(result) EXPECT_THAT(result, ::fuser::test::succeeds())
/// As in `EXPECT_ERROR(result, InvalidArgument, "expected 2 strides")`.
#define EXPECT_ERROR(result, kind, text)                                       \
  EXPECT_THAT(result, ::fuser::test::failsWith(::fuser::ErrorKind::kind, text))

#endif // FUSER_TEST_SUPPORT_RESULTS_H

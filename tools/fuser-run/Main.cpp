//===- Main.cpp - Compiles and runs a function ----------------------------===//

#include "Npy.h"
#include "Options.h"
#include "fuser/Runtime/Stats.h"
#include "fuser/Runtime/Trace.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iostream>

namespace fuser {
namespace {

Result<Value> readInput(const std::string &text, const Port &port,
                        Device &device) {
  auto wrap = [](auto result) -> Result<Value> {
    FUSER_CHECK(result);
    return *result;
  };
  if (text == "random")
    return Value();
  if (port.rank)
    return wrap(loadNpy(text, port.dtype, device));
  if (port.dtype == DType::F64)
    return wrap(parseNumber<double>(text, port.name));
  if (port.dtype == DType::I64)
    return wrap(parseNumber<int64_t>(text, port.name));
  if (text == "true" || text == "false")
    return text == "true";
  return makeError(ErrorKind::InvalidArgument, port.name,
                   ": expected true or false, got '", text, "'");
}

Result<Values> makeArguments(const Function &function,
                             const RunOptions &options) {
  std::vector<Port> ports = describeArguments(function);
  if (options.inputs.size() > ports.size())
    return makeError(ErrorKind::InvalidArgument, "expected at most ",
                     ports.size(), " inputs for @", function.name(), ", got ",
                     options.inputs.size());
  RandomArguments random = options.random;
  for (const std::string &text : options.inputs) {
    Result<Value> value =
        readInput(text, ports[random.given.size()], function.device());
    FUSER_CHECK(value);
    random.given.push_back(*value);
  }
  return randomArguments(function, random);
}

/// Prints the first elements, in row-major order.
Status printTensor(const Tensor &tensor) {
  constexpr size_t shown = 12;
  Result<std::vector<std::byte>> bytes = tensor.toBytes();
  FUSER_CHECK(bytes);
  size_t width = sizeOf(tensor.dtype()), count = bytes->size() / width;
  std::cout << tensor.dtype() << ' ' << toString(tensor.sizes()) << " =";
  for (size_t i = 0; i < std::min(count, shown); ++i) {
    const std::byte *element = &(*bytes)[i * width];
    double real = loadElement(tensor.dtype(), element);
    int64_t integer = 0;
    if (isFloat(tensor.dtype())) {
      std::cout << ' ' << real;
      continue;
    }
    if (width == sizeof(integer))
      std::memcpy(&integer, element, width);
    else
      integer = static_cast<int64_t>(real);
    std::cout << ' ' << integer;
  }
  std::cout << (count > shown ? " ..." : "");
  return {};
}

Status printResults(const Values &results) {
  for (size_t i = 0; i < results.size(); ++i) {
    std::cout << "result " << i << ": ";
    if (const auto *flag = results[i].getIf<bool>())
      std::cout << std::boolalpha << *flag;
    else if (const auto *integer = results[i].getIf<int64_t>())
      std::cout << *integer;
    else if (const auto *real = results[i].getIf<double>())
      std::cout << *real;
    else
      FUSER_CHECK(printTensor(results[i].tensor()));
    std::cout << '\n';
  }
  return {};
}

Status printKernels(const Function &function, const RunOptions &options) {
  for (const CompiledKernel &kernel : function.kernels()) {
    if (options.printKernels)
      std::cout << kernel.ir << '\n';
    if (options.printPtx) {
      Result<std::string> ptx = kernel.ptx();
      FUSER_CHECK(ptx);
      std::cout << *ptx << '\n';
    }
  }
  return {};
}

Status saveResults(const Values &results, const std::filesystem::path &folder) {
  // If this fails, so does the first file, with a better message.
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  for (size_t i = 0; i < results.size(); ++i)
    FUSER_CHECK(
        saveNpy(folder / ("result" + std::to_string(i) + ".npy"), results[i]));
  return {};
}

/// The median of five batches of calls, each of about 20 ms.
Status printTime(const Function &function, const Values &arguments,
                 const CallOptions &options) {
  auto timeEach = [&](int calls) -> Result<double> {
    Result<double> seconds = function.device().time(
        [&]() -> Status {
          for (int i = 0; i < calls; ++i)
            FUSER_CHECK(callThrough(function, arguments, options));
          return {};
        },
        {});
    FUSER_CHECK(seconds);
    return *seconds / calls;
  };
  Result<double> first = timeEach(1);
  FUSER_CHECK(first);
  std::array<double, 5> times;
  for (double &time : times) {
    Result<double> each =
        timeEach(static_cast<int>(std::clamp(0.02 / *first, 1.0, 1000.0)));
    FUSER_CHECK(each);
    time = *each;
  }
  std::ranges::sort(times);
  std::cout << "time: " << times[times.size() / 2] * 1e6 << " us a call on "
            << function.device().info().name << '\n';
  return {};
}

Status printTrace(const Function &function, const Values &arguments,
                  const RunOptions &options) {
  Result<Values> results;
  Trace trace = Trace::record(
      [&] { results = callThrough(function, arguments, options.call); },
      options.profile);
  FUSER_CHECK(results);
  if (options.explain)
    std::cout << trace.explain();
  if (options.profile) {
    Result<std::string> profile = trace.profile();
    FUSER_CHECK(profile);
    std::cout << *profile;
  }
  if (options.pictureFile.empty() || std::ofstream(options.pictureFile)
                                         << trace.draw() << std::flush)
    return {};
  return makeError(ErrorKind::InvalidArgument, "cannot write ",
                   options.pictureFile, ": ", std::strerror(errno));
}

Status printNeeds(const Function &function, const RunOptions &options) {
  Result<MemoryFormulas> formulas = function.memoryFormulas();
  FUSER_CHECK(formulas);
  std::cout << "buffers at the peak: " << formulas->peak
            << "\nbuffers at the floor: " << formulas->floor << '\n';
  Result<MemoryNeeds> needs =
      function.memoryNeedsAt(options.random.sizes, options.call);
  FUSER_CHECK(needs);
  std::cout << "peak bytes: " << needs->peak
            << "\nfloor bytes: " << needs->floor << '\n';
  if (!needs->isComplete)
    std::cout << "those bytes end at the first step that binds a symbol\n";
  if (options.call.budget)
    std::cout << "pinned host bytes: " << needs->hostBytes << '\n';
  return {};
}

Status run(int argc, char **argv) {
  Result<RunOptions> options = parseOptions(argc, argv);
  FUSER_CHECK(options);
  if (options->help) {
    std::cout << usage;
    return {};
  }
  Result<Function> function =
      Function::fromFile(options->file, options->compile);
  FUSER_CHECK(function);
  if (options->needs)
    return printNeeds(*function, *options);
  Result<Values> arguments = makeArguments(*function, *options);
  FUSER_CHECK(arguments);
  if (!options->exportFile.empty()) {
    Values example = *arguments;
    example.resize(function->numArguments());
    FUSER_CHECK(function->save(options->exportFile,
                               {.examples = std::vector(1, example)}));
  }

  // The interpreter goes first, since the call may update its arguments.
  Result<Values> expected =
      options->check ? interpret(*function, *arguments) : Values();
  FUSER_CHECK(expected);
  Result<Values> results = callThrough(*function, *arguments, options->call);
  FUSER_CHECK(results);
  FUSER_CHECK(function->device().synchronize());

  FUSER_CHECK(printKernels(*function, *options));
  FUSER_CHECK(printResults(*results));
  std::cout << "launches: " << stats().launches
            << ", matrix products: " << stats().matmuls
            << ", peak bytes: " << stats().lastCallPeakBytes << '\n';
  if (options->printCache)
    std::cout << "kernels compiled: " << stats().kernelsCompiled
              << ", read from the cache: " << stats().kernelsRead << '\n';
  if (options->call.budget)
    std::cout << "offloaded bytes: " << stats().offloadedBytes
              << ", recomputed steps: " << stats().recomputed << '\n';
  if (!options->saveFolder.empty())
    FUSER_CHECK(saveResults(*results, options->saveFolder));
  if (options->check) {
    Result<double> error = compare(Value::list(*results),
                                   Value::list(*expected), options->tolerance);
    FUSER_CHECK(error);
    std::cout << "check: passed, with a largest error of " << *error << '\n';
  }
  if (options->explain || options->profile || !options->pictureFile.empty())
    FUSER_CHECK(printTrace(*function, *arguments, *options));
  return options->time ? printTime(*function, *arguments, options->call)
                       : Status();
}

} // namespace
} // namespace fuser

int main(int argc, char **argv) {
  fuser::Status status = fuser::run(argc, argv);
  if (!status)
    std::cerr << "fuser-run: error: " << status.error().message << '\n';
  return status ? 0 : 1;
}

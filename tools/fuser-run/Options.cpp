//===- Options.cpp - The command line of fuser-run ------------------------===//

#include "Options.h"

#include <getopt.h>

namespace fuser {

const char *const usage = R"(usage: fuser-run FILE [OPTION]...
Compiles a function of Fusion IR, calls it, and prints its results.

  --input=VALUE        the next argument: a .npy file, a number, true, false
                       or random; those left out are random
  --size=NAME=N[,...]  values for the symbols that no input determines
  --seed=N             the seed of the random arguments
  --entry=NAME         the function, if the file has several
  --device=NAME        cuda, cuda:N or emulator
  --memory-budget=SIZE the most device memory to hold, such as 2GiB
  --memory-needs       prints the peak and the floor at --size, and runs nothing
  --save=FOLDER        writes result0.npy, result1.npy and so on
  --export=FILE        saves the compiled function, tuned for these inputs
  --check              compares the results with the interpreter's
  --tolerance=X        the same, allowing X * (|expected| + its tensor's rms)
  --time               prints the time of a call
  --explain            prints each step: its layouts, its cuts and the memory
  --picture=FILE       draws those steps as an SVG image
  --profile            prints each kernel's time, bytes and share of the copy rate
  --schedule-seed=N    picks schedules at random among the valid ones
  --print-kernels      prints each kernel's IR, with its schedule and guards
  --print-cache        prints how many kernels came from the cache on disk
  --print-ptx          prints each kernel's PTX for sm_90
  --help
)";

namespace {

template <typename T, typename Target>
Status assign(Target &target, Result<T> parsed) {
  FUSER_CHECK(parsed);
  target = std::move(*parsed);
  return {};
}

Status parseSizes(const std::string &list, RunOptions &options) {
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) {
    size_t equals = item.find('=');
    if (equals == std::string::npos)
      return makeError(ErrorKind::InvalidArgument,
                       "--size: expected NAME=N, got '", item, "'");
    FUSER_CHECK(
        assign(options.random.sizes[item.substr(0, equals)],
               parseNumber<int64_t>(item.substr(equals + 1), "--size")));
  }
  return {};
}

Status parseTolerance(const std::string &text, RunOptions &options) {
  Result<double> share = parseNumber<double>(text, "--tolerance");
  FUSER_CHECK(share);
  if (!(*share >= 0))
    return makeError(ErrorKind::InvalidArgument,
                     "--tolerance: expected 0 or more, got '", text, "'");
  options.tolerance = {.relative = *share, .scaled = *share};
  options.check = true;
  return {};
}

Status apply(int code, const std::string &value, RunOptions &options) {
  // clang-format off
  switch (code) {
  case 'i': options.inputs.push_back(value); return {};
  case 'e': options.compile.entry = value; return {};
  case 'o': options.saveFolder = value; return {};
  case 'f': options.exportFile = value; return {};
  case 'c': options.check = true; return {};
  case 't': options.time = true; return {};
  case 'w': options.explain = true; return {};
  case 'g': options.pictureFile = value; return {};
  case 'l': options.profile = true; return {};
  case 'm': options.needs = true; return {};
  case 'k': options.printKernels = true; return {};
  case 'a': options.printCache = true; return {};
  case 'p': options.printPtx = true; return {};
  case 'h': options.help = true; return {};
  case 'n': return parseSizes(value, options);
  case 'x': return parseTolerance(value, options);
  case 'd': return assign(options.compile.device, findDevice(value));
    // clang-format on
  case 'b':
    return assign(options.call.budget.emplace().bytes, parseBytes(value));
  case 'r':
    return assign(options.random.seed, parseNumber<uint64_t>(value, "--seed"));
  case 's':
    return assign(options.compile.scheduleSeed,
                  parseNumber<uint64_t>(value, "--schedule-seed"));
  default:
    // getopt has said what is wrong.
    return Error{ErrorKind::InvalidArgument, "--help lists the options"};
  }
}

} // namespace

Result<RunOptions> parseOptions(int argc, char **argv) {
  static const option known[] = {
      {"input", required_argument, nullptr, 'i'},
      {"size", required_argument, nullptr, 'n'},
      {"seed", required_argument, nullptr, 'r'},
      {"entry", required_argument, nullptr, 'e'},
      {"device", required_argument, nullptr, 'd'},
      {"memory-budget", required_argument, nullptr, 'b'},
      {"memory-needs", no_argument, nullptr, 'm'},
      {"save", required_argument, nullptr, 'o'},
      {"export", required_argument, nullptr, 'f'},
      {"check", no_argument, nullptr, 'c'},
      {"tolerance", required_argument, nullptr, 'x'},
      {"time", no_argument, nullptr, 't'},
      {"explain", no_argument, nullptr, 'w'},
      {"picture", required_argument, nullptr, 'g'},
      {"profile", no_argument, nullptr, 'l'},
      {"schedule-seed", required_argument, nullptr, 's'},
      {"print-kernels", no_argument, nullptr, 'k'},
      {"print-cache", no_argument, nullptr, 'a'},
      {"print-ptx", no_argument, nullptr, 'p'},
      {"help", no_argument, nullptr, 'h'},
      {}};
  RunOptions options;
  for (int code; (code = getopt_long(argc, argv, "h", known, nullptr)) != -1;)
    FUSER_CHECK(apply(code, optarg ? optarg : "", options));
  if (options.help)
    return options;
  if (argc - optind != 1)
    return makeError(ErrorKind::InvalidArgument,
                     "expected one file of IR, got ", argc - optind,
                     "; --help lists the options");
  if (options.needs && !options.inputs.empty())
    return Error{ErrorKind::InvalidArgument,
                 "--memory-needs takes its sizes from --size, and no --input"};
  options.file = argv[optind];
  return options;
}

} // namespace fuser

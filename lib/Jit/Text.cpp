//===- Text.cpp - IR text, before MLIR's parser sees it -------------------===//
//
// MLIR recurses at each bracket, and an alias stands for all the brackets of
// its definition. One pass over the text measures both.
//
//===----------------------------------------------------------------------===//

#include "Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace fuser {
namespace {

constexpr size_t maxBytes = 256 << 20;
constexpr int maxDepth = 128;

/// The position of the last character of the comment or string at `start`.
size_t skipText(StringRef text, size_t start) {
  if (text[start] == '/')
    return std::min(text.find_first_of("\r\n", start), text.size());
  size_t end = start + 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return end;
}

/// All the text from one definition to the next counts for the first.
struct Alias {
  int depth = 0;
  /// The uses of aliases that it would have if they were written out.
  size_t uses = 1;
};

} // namespace

Result<std::string_view> prepareText(std::string_view given,
                                     std::string_view sourceName) {
  StringRef text = given;
  text.consume_front("\xEF\xBB\xBF");
  if (text.size() > maxBytes)
    return makeError(ErrorKind::InvalidProgram, sourceName,
                     ": expected at most ", maxBytes, " bytes of text, got ",
                     text.size());

  llvm::StringMap<Alias> aliases;
  Alias *defined = nullptr;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    auto refuse = [&](const auto &...parts) {
      return makeError(ErrorKind::InvalidProgram, sourceName, ":",
                       text.take_front(i).count('\n') + 1, ": ", parts...);
    };
    StringRef rest = text.substr(i);
    const Alias *used = nullptr;
    if (rest.starts_with("//") || rest.starts_with("\"")) {
      i = skipText(text, i);
    } else if (rest.starts_with("->")) {
      ++i;
    } else if (StringRef(")]}>").contains(text[i])) {
      depth = std::max(depth - 1, 0);
    } else if (StringRef("([{<").contains(text[i])) {
      ++depth;
    } else if (text[i] == '#' || text[i] == '!') {
      StringRef name = rest.take_front(rest.find_if_not(
          [](char c) {
            return llvm::isAlnum(c) || StringRef("_.$-").contains(c);
          },
          1));
      // A file that is split into parts may define it again.
      auto known = aliases.find(name);
      if (known != aliases.end() &&
          !rest.drop_front(name.size()).ltrim().starts_with('='))
        used = &known->second;
      else if (depth == 0 && !name.contains('.'))
        defined = &(aliases[name] = {});
    }

    int reached = depth + (used ? used->depth + 1 : 0);
    if (reached > maxDepth)
      return refuse("brackets may nest at most ", maxDepth, " levels deep",
                    used ? ", with those of aliases" : "");
    if (!defined || defined == used)
      continue;
    defined->depth = std::max(defined->depth, reached);
    defined->uses += used ? used->uses : 0;
    if (defined->uses > 16 * text.size())
      return refuse("these aliases would be too long if written out");
  }
  return text;
}

} // namespace fuser

//===- Syntax.cpp - The text of sizes and numbers -------------------------===//
//
//   sum     ::= product (('+' | '-') product)*
//   product ::= primary (('*' | 'floordiv' | 'mod') primary)*
//   primary ::= integer | symbol | '-' primary | '(' sum ')'
//             | ('min' | 'max') '(' sum ',' sum ')'
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Fusion/IR/Syntax.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

using namespace mlir;

namespace fuser::fusion {

namespace {

constexpr unsigned maxNesting = 64;

/// Each function returns null after emitting an error.
class SizeParser {
public:
  explicit SizeParser(AsmParser &parser) : parser(parser) {}

  Size parseSum(unsigned depth) {
    Size sum = parseProduct(depth);
    while (sum) {
      bool subtracts = succeeded(parser.parseOptionalMinus());
      if (!subtracts && failed(parser.parseOptionalPlus()))
        break;
      Size next = parseProduct(depth);
      if (!next)
        return {};
      sum = subtracts ? sum - next : sum + next;
    }
    return sum;
  }

private:
  Size parseProduct(unsigned depth) {
    Size product = parsePrimary(depth);
    while (product) {
      StringRef division;
      if (failed(parser.parseOptionalStar()) &&
          failed(parser.parseOptionalKeyword(&division, {"floordiv", "mod"})))
        break;
      SMLoc loc = parser.getCurrentLocation();
      // A chain of divisions nests, even without parentheses.
      Size next = parsePrimary(division.empty() ? depth : ++depth);
      if (!next)
        return {};
      if (division.empty())
        product = product * next;
      else if (next.getConstant().value_or(1) <= 0)
        return fail(loc, "expected a positive divisor, got " + next.str());
      else
        product =
            division == "mod" ? mod(product, next) : floorDiv(product, next);
    }
    return product;
  }

  Size parsePrimary(unsigned depth) {
    SMLoc loc = parser.getCurrentLocation();
    if (depth > maxNesting)
      return fail(loc, "a size may nest at most " + Twine(maxNesting) +
                           " levels deep");
    if (succeeded(parser.parseOptionalMinus())) {
      Size operand = parsePrimary(depth + 1);
      return operand ? -operand : Size();
    }
    if (succeeded(parser.parseOptionalLParen()))
      return parseClosed(depth);
    if (StringRef name; succeeded(parser.parseOptionalKeyword(&name))) {
      if (name == "min" || name == "max")
        return parseExtremum(name == "min" ? min : max, depth);
      if (name == "floordiv" || name == "mod")
        return fail(loc, "expected a size before '" + name + "'");
      return Size::getSymbol(parser.getContext(), name);
    }
    APInt value;
    OptionalParseResult parsed = parser.parseOptionalInteger(value);
    if (!parsed.has_value())
      return fail(loc, "expected a size: an integer, a symbol such as 'n', or "
                       "an expression such as '2*n + 1'");
    if (failed(*parsed))
      return {};
    return value.isSignedIntN(64)
               ? Size::get(parser.getContext(), value.getSExtValue())
               : Size::getOverflow(parser.getContext());
  }

  Size parseExtremum(Size (*combine)(Size, Size), unsigned depth) {
    Size lhs = parser.parseLParen() ? Size() : parseSum(depth + 1);
    Size rhs = !lhs || parser.parseComma() ? Size() : parseClosed(depth);
    return rhs ? combine(lhs, rhs) : Size();
  }

  Size parseClosed(unsigned depth) {
    Size sum = parseSum(depth + 1);
    return !sum || parser.parseRParen() ? Size() : sum;
  }

  Size fail(SMLoc loc, const Twine &message) {
    parser.emitError(loc, message);
    return {};
  }

  AsmParser &parser;
};

bool isDivision(Atom atom) {
  return atom.getKind() == AtomKind::FloorDiv ||
         atom.getKind() == AtomKind::Mod;
}

void print(raw_ostream &os, Size size);

void printOperand(raw_ostream &os, Size size) {
  Atom atom = size.getAtom();
  bool bare = size.getConstant() || (atom && !isDivision(atom));
  os << (bare ? "" : "(");
  print(os, size);
  os << (bare ? "" : ")");
}

void print(raw_ostream &os, Atom atom) {
  if (atom.getKind() == AtomKind::Symbol) {
    os << atom.getName().getValue();
  } else if (atom.getKind() == AtomKind::Overflow) {
    os << "<overflow>";
  } else if (isDivision(atom)) {
    printOperand(os, atom.getLhs());
    os << (atom.getKind() == AtomKind::Mod ? " mod " : " floordiv ");
    printOperand(os, atom.getRhs());
  } else {
    os << (atom.getKind() == AtomKind::Min ? "min(" : "max(");
    print(os, atom.getLhs());
    os << ", ";
    print(os, atom.getRhs());
    os << ")";
  }
}

void print(raw_ostream &os, Size size) {
  if (size.is(0))
    os << 0;
  for (auto [position, term] : llvm::enumerate(size.getTerms())) {
    bool negative = term.coefficient < 0;
    if (position)
      os << (negative ? " - " : " + ");
    else if (negative)
      os << "-";
    llvm::ListSeparator star("*");
    int64_t magnitude = std::abs(term.coefficient);
    if (magnitude != 1 || term.factors.empty())
      os << star << magnitude;
    bool alone =
        magnitude == 1 && term.factors.size() == 1 && (position || !negative);
    for (Atom atom : term.atoms()) {
      os << star;
      if (alone)
        print(os, atom);
      else
        printOperand(os, Size::get(atom));
    }
  }
}

} // namespace

bool isValidSymbolName(StringRef name) {
  return !name.empty() && (llvm::isAlpha(name[0]) || name[0] == '_') &&
         llvm::all_of(name,
                      [](char c) {
                        return llvm::isAlnum(c) || StringRef("_.$").contains(c);
                      }) &&
         !llvm::is_contained({"min", "max", "floordiv", "mod"}, name) &&
         !name.starts_with("address.");
}

std::string Size::str() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  fusion::print(os, *this);
  return text;
}

Attribute Size::parse(AsmParser &parser, Type) {
  Size size;
  if (parser.parseLess() || parseSize(parser, size) || parser.parseGreater())
    return {};
  return size;
}

void Size::print(AsmPrinter &printer) const { printer << '<' << str() << '>'; }

ParseResult parseSize(AsmParser &parser, Size &size) {
  SMLoc loc = parser.getCurrentLocation();
  size = SizeParser(parser).parseSum(0);
  if (size && size.limit().isOverflow())
    return parser.emitError(loc,
                            "size overflows 64 bits or has too many terms");
  return success(size != nullptr);
}

void printSize(AsmPrinter &printer, Size size) {
  print(printer.getStream(), size);
}

ParseResult parseSizeList(AsmParser &parser, SmallVectorImpl<Size> &sizes) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parseSize(parser, sizes.emplace_back());
  });
}

std::string toString(ArrayRef<Size> sizes) {
  auto texts = llvm::map_to_vector(sizes, [](Size size) { return size.str(); });
  return "[" + llvm::join(texts, ", ") + "]";
}

void printSizeList(AsmPrinter &printer, ArrayRef<Size> sizes) {
  printer << toString(sizes);
}

ParseResult parseSizes(AsmParser &parser, SizesAttr &sizes) {
  Sizes list;
  if (parseSizeList(parser, list))
    return failure();
  sizes = SizesAttr::get(parser.getContext(), list);
  return success();
}

void printSizes(AsmPrinter &printer, Operation *, SizesAttr sizes) {
  printSizeList(printer, sizes.getValue());
}

ParseResult parseNumber(AsmParser &parser, TypedAttr &number) {
  Builder &builder = parser.getBuilder();
  StringRef word;
  if (succeeded(parser.parseOptionalKeyword(&word, {"true", "false"}))) {
    number = builder.getBoolAttr(word == "true");
    return success();
  }

  SMLoc loc = parser.getCurrentLocation();
  bool negative = succeeded(parser.parseOptionalMinus());
  double real = 0;
  APInt integer;
  if (succeeded(parser.parseOptionalKeyword(&word, {"inf", "nan"}))) {
    real = word == "inf" ? INFINITY : NAN;
  } else if (auto parsed = parser.parseOptionalInteger(integer);
             parsed.has_value()) {
    if (failed(*parsed))
      return failure();
    if (negative)
      integer = -integer.sext(integer.getBitWidth() + 1);
    if (!integer.isSignedIntN(64))
      return parser.emitError(loc, "integer does not fit in an i64");
    number = builder.getI64IntegerAttr(integer.getSExtValue());
    return success();
  } else if (parser.parseFloat(real)) {
    return failure();
  }
  number = builder.getF64FloatAttr(negative ? -real : real);
  return success();
}

void printNumber(AsmPrinter &printer, Operation *, TypedAttr number) {
  auto real = dyn_cast<FloatAttr>(number);
  if (!real)
    return printer.printAttributeWithoutType(number);
  // The shortest digits that read back exactly. MLIR's floats need a point.
  std::array<char, 32> buffer{};
  std::string text(buffer.data(),
                   std::to_chars(buffer.data(), buffer.data() + buffer.size(),
                                 real.getValueAsDouble())
                       .ptr);
  if (real.getValue().isFinite() && !text.contains('.'))
    text.insert(std::min(text.find('e'), text.size()), ".0");
  printer << text;
}

} // namespace fuser::fusion

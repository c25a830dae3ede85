//===- Size.cpp - The normal form of sizes --------------------------------===//
//
// A size is a sum of terms, each a coefficient times a sorted product of atoms.
// Terms are in graded lexicographic order, which polynomial division needs. All
// orders compare structure, never addresses, so that output is reproducible.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Fusion/IR/Size.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Operation.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <compare>
#include <numeric>

using namespace mlir;

namespace fuser::fusion {

namespace {

constexpr size_t maxTerms = 1024;
constexpr size_t maxDegree = 64;
constexpr int maxLevels = 64, maxAtoms = 1 << 16;

std::strong_ordering compare(Size lhs, Size rhs);

std::strong_ordering compare(Atom lhs, Atom rhs) {
  if (lhs == rhs)
    return std::strong_ordering::equal;
  if (lhs.getKind() != rhs.getKind())
    return lhs.getKind() <=> rhs.getKind();
  if (lhs.getKind() == AtomKind::Symbol)
    return lhs.getName().compare(rhs.getName()) <=> 0;
  if (lhs.getLhs() != rhs.getLhs())
    return compare(lhs.getLhs(), rhs.getLhs());
  return compare(lhs.getRhs(), rhs.getRhs());
}

bool precedes(Attribute lhs, Attribute rhs) {
  return compare(cast<Atom>(lhs), cast<Atom>(rhs)) < 0;
}

std::strong_ordering compare(const Term &lhs, const Term &rhs) {
  if (lhs.factors == rhs.factors)
    return lhs.coefficient <=> rhs.coefficient;
  if (lhs.factors.size() != rhs.factors.size())
    return rhs.factors.size() <=> lhs.factors.size();
  auto [left, right] = std::ranges::mismatch(lhs.factors, rhs.factors);
  return compare(cast<Atom>(*left), cast<Atom>(*right));
}

std::strong_ordering compare(Size lhs, Size rhs) {
  for (auto [left, right] : llvm::zip(lhs.getTerms(), rhs.getTerms()))
    if (left != right)
      return compare(left, right);
  return lhs.getTerms().size() <=> rhs.getTerms().size();
}

Size makeAtom(AtomKind kind, Size lhs, Size rhs) {
  if (lhs.isOverflow() || rhs.isOverflow())
    return Size::getOverflow(lhs.getContext());
  return Size::get(Atom::get(lhs.getContext(), kind, {}, lhs, rhs));
}

/// The term that times `divisor` gives `term`, if there is one.
std::optional<Term> divideTerm(const Term &term, const Term &divisor) {
  if (term.coefficient % divisor.coefficient != 0 ||
      !std::ranges::includes(term.factors, divisor.factors, precedes))
    return std::nullopt;
  SmallVector<Attribute> factors;
  std::ranges::set_difference(term.factors, divisor.factors,
                              std::back_inserter(factors), precedes);
  return Term{term.coefficient / divisor.coefficient,
              ArrayAttr::get(term.factors.getContext(), factors)};
}

/// `lhs == quotient * divisor + scale * rest + low`, where `scale` divides the
/// divisor and `0 <= low < scale`. Only `rest` over `divisor / scale` remains
/// to be divided.
struct Reduced {
  Size quotient, rest, divisor;
  int64_t scale = 1, low = 0;
};

Reduced reduce(Size lhs, Size rhs) {
  MLIRContext *context = lhs.getContext();
  auto [quotient, rest] = divide(lhs, rhs);
  int64_t divisor = rhs.getConstant().value_or(0);
  if (divisor <= 0) {
    if (rest.getTerms().size() < lhs.getTerms().size())
      return {quotient, rest, rhs};
    return {Size::get(context, 0), lhs, rhs};
  }

  int64_t constant = 0, scale = divisor;
  SmallVector<Term> terms;
  for (const Term &term : rest.getTerms()) {
    if (term.factors.empty()) {
      constant = term.coefficient;
      continue;
    }
    scale = std::gcd(scale, term.coefficient);
    terms.push_back(term);
  }
  for (Term &term : terms)
    term.coefficient /= scale;
  int64_t residue = llvm::mod(constant, divisor);
  return {quotient + llvm::divideFloorSigned(constant, divisor),
          Size::get(context, terms) + residue / scale,
          Size::get(context, divisor / scale), scale, residue % scale};
}

Size makeExtremum(AtomKind kind, Size lhs, Size rhs) {
  if (std::optional<int64_t> difference = (lhs - rhs).getConstant())
    return (*difference < 0) == (kind == AtomKind::Min) ? lhs : rhs;
  for (auto [inner, other] : {std::pair(lhs, rhs), std::pair(rhs, lhs)})
    if (Atom atom = inner.getAtom();
        atom && atom.getKind() == kind &&
        (atom.getLhs() == other || atom.getRhs() == other))
      return inner;
  return compare(lhs, rhs) < 0 ? makeAtom(kind, lhs, rhs)
                               : makeAtom(kind, rhs, lhs);
}

/// Spends one of `atoms` on each occurrence of an atom.
bool fitsIn(Size size, int levels, int &atoms) {
  for (const Term &term : size.getTerms())
    for (Atom atom : term.atoms()) {
      if (--atoms < 0)
        return false;
      if (atom.getLhs() &&
          (levels == 0 || !fitsIn(atom.getLhs(), levels - 1, atoms) ||
           !fitsIn(atom.getRhs(), levels - 1, atoms)))
        return false;
    }
  return true;
}

/// Calls `visit` once on each symbol of the sizes given to it.
class SymbolWalker {
public:
  explicit SymbolWalker(function_ref<void(StringAttr)> visit) : visit(visit) {}

  void walk(Size size) {
    for (const Term &term : size.getTerms())
      for (Atom atom : term.atoms())
        if (seen.insert(atom).second)
          walk(atom);
  }

private:
  void walk(Atom atom) {
    if (atom.getKind() == AtomKind::Symbol)
      return visit(atom.getName());
    if (atom.getKind() == AtomKind::Overflow)
      return;
    walk(atom.getLhs());
    walk(atom.getRhs());
  }

  function_ref<void(StringAttr)> visit;
  llvm::SmallDenseSet<Atom, 8> seen;
};

Size substitute(Size size, function_ref<Size(StringAttr)> replace,
                llvm::SmallDenseMap<Atom, Size> &done) {
  return size.replaceAtoms([&](Atom atom) {
    if (Size known = done.lookup(atom))
      return known;
    Size result;
    if (atom.getKind() == AtomKind::Symbol)
      result = replace(atom.getName());
    else if (atom.getKind() != AtomKind::Overflow)
      result = atom.rebuild(substitute(atom.getLhs(), replace, done),
                            substitute(atom.getRhs(), replace, done));
    return done[atom] = result ? result : Size::get(atom);
  });
}

} // namespace

Size Size::get(MLIRContext *context, int64_t constant) {
  return get(context, Term{constant, ArrayAttr::get(context, {})});
}

Size Size::get(Atom atom) {
  MLIRContext *context = atom.getContext();
  return getNormal(context,
                   ArrayRef<Term>(Term{1, ArrayAttr::get(context, atom)}));
}

Size Size::get(MLIRContext *context, ArrayRef<Term> terms) {
  SmallVector<Term, 8> sorted(terms), merged;
  llvm::sort(sorted,
             [](const Term &a, const Term &b) { return compare(a, b) < 0; });
  for (const Term &term : sorted) {
    if (merged.empty() || merged.back().factors != term.factors)
      merged.push_back(term);
    else if (int64_t &sum = merged.back().coefficient;
             llvm::AddOverflow(sum, term.coefficient, sum))
      return getOverflow(context);
  }
  // The lowest integer has no negation, so it counts as an overflow.
  auto overflows = [](const Term &term) {
    return term.coefficient == INT64_MIN || term.factors.size() > maxDegree ||
           (!term.factors.empty() &&
            cast<Atom>(term.factors.getValue().back()).getKind() ==
                AtomKind::Overflow);
  };
  if (merged.size() > maxTerms || llvm::any_of(merged, overflows))
    return getOverflow(context);
  llvm::erase_if(merged, [](const Term &term) { return !term.coefficient; });
  return getNormal(context, ArrayRef<Term>(merged));
}

Size Size::getSymbol(MLIRContext *context, StringRef name) {
  return get(Atom::get(context, AtomKind::Symbol,
                       StringAttr::get(context, name), {}, {}));
}

Size Size::getOverflow(MLIRContext *context) {
  return get(Atom::get(context, AtomKind::Overflow, {}, {}, {}));
}

bool Size::isOverflow() const {
  Atom atom = getAtom();
  return atom && atom.getKind() == AtomKind::Overflow;
}

std::optional<int64_t> Size::getConstant() const {
  if (getTerms().empty())
    return 0;
  if (getTerms().front().factors.empty())
    return getTerms().front().coefficient;
  return std::nullopt;
}

Atom Size::getAtom() const {
  ArrayRef<Term> terms = getTerms();
  if (terms.size() != 1 || terms[0].coefficient != 1 ||
      terms[0].factors.size() != 1)
    return {};
  return llvm::cast<Atom>(terms[0].factors[0]);
}

Size Size::replaceAtoms(function_ref<Size(Atom)> replace) const {
  SmallVector<Term, 8> terms;
  for (const Term &term : getTerms()) {
    Sizes factors = llvm::map_to_vector<4>(term.atoms(), replace);
    if (llvm::equal(factors, term.atoms(), [](Size size, Atom atom) {
          return size.getAtom() == atom;
        }))
      terms.push_back(term);
    else
      llvm::append_range(
          terms,
          (product(getContext(), factors) * term.coefficient).getTerms());
  }
  return getTerms() == ArrayRef<Term>(terms) ? *this : get(getContext(), terms);
}

Size Size::substitute(function_ref<Size(StringAttr)> replace) const {
  llvm::SmallDenseMap<Atom, Size> done;
  return fusion::substitute(*this, replace, done);
}

std::optional<int64_t>
Size::evaluate(function_ref<int64_t(StringAttr)> valueOf) const {
  return substitute(
             [&](StringAttr name) { return get(getContext(), valueOf(name)); })
      .getConstant();
}

Size Size::limit() const {
  int atoms = maxAtoms;
  return fitsIn(*this, maxLevels, atoms) ? *this : getOverflow(getContext());
}

void Size::walkSymbols(function_ref<void(StringAttr)> visit) const {
  SymbolWalker(visit).walk(*this);
}

Size Atom::rebuild(Size lhs, Size rhs) const {
  if (lhs == getLhs() && rhs == getRhs())
    return Size::get(*this);
  switch (getKind()) {
  case AtomKind::FloorDiv:
    return floorDiv(lhs, rhs);
  case AtomKind::Mod:
    return mod(lhs, rhs);
  default:
    return makeExtremum(getKind(), lhs, rhs);
  }
}

Size operator+(Size lhs, Size rhs) {
  if (lhs.is(0) || rhs.is(0))
    return lhs.is(0) ? rhs : lhs;
  SmallVector<Term, 8> terms(lhs.getTerms());
  llvm::append_range(terms, rhs.getTerms());
  return Size::get(lhs.getContext(), terms);
}

Size operator*(Size lhs, Size rhs) {
  if (lhs.is(1) || rhs.is(1))
    return lhs.is(1) ? rhs : lhs;
  MLIRContext *context = lhs.getContext();
  if (lhs.isOverflow() || rhs.isOverflow() ||
      lhs.getTerms().size() * rhs.getTerms().size() > 4 * maxTerms)
    return Size::getOverflow(context);
  SmallVector<Term, 8> terms;
  for (const Term &left : lhs.getTerms()) {
    for (const Term &right : rhs.getTerms()) {
      auto coefficient = llvm::checkedMul(left.coefficient, right.coefficient);
      if (!coefficient)
        return Size::getOverflow(context);
      SmallVector<Attribute> factors;
      std::ranges::merge(left.factors, right.factors,
                         std::back_inserter(factors), precedes);
      terms.push_back({*coefficient, ArrayAttr::get(context, factors)});
    }
  }
  return Size::get(context, terms);
}

Size operator+(Size lhs, int64_t rhs) {
  return lhs + Size::get(lhs.getContext(), rhs);
}

Size operator*(Size lhs, int64_t rhs) {
  return lhs * Size::get(lhs.getContext(), rhs);
}

Division divide(Size dividend, Size divisor) {
  MLIRContext *context = dividend.getContext();
  Division none{Size::get(context, 0), dividend};
  if (divisor.is(0) || divisor.isOverflow())
    return none;

  SmallVector<Term> quotient, remainder;
  for (Size rest = dividend; !rest.is(0);) {
    if (rest.isOverflow() || quotient.size() + remainder.size() > maxTerms)
      return none;
    const Term &lead = rest.getTerms().front();
    std::optional<Term> step = divideTerm(lead, divisor.getTerms().front());
    (step ? quotient : remainder).push_back(step.value_or(lead));
    rest = step ? rest - Size::get(context, *step) * divisor
                : Size::get(context, rest.getTerms().drop_front());
  }
  return {Size::get(context, quotient), Size::get(context, remainder)};
}

Size divideExactly(Size dividend, Size divisor) {
  auto [quotient, remainder] = divide(dividend, divisor);
  return remainder.is(0) && !divisor.is(0) ? quotient : Size();
}

Size floorDiv(Size lhs, Size rhs) {
  if (rhs.is(0))
    return rhs;
  if (rhs.getConstant().value_or(0) < 0)
    return floorDiv(-lhs, -rhs);
  auto [quotient, rest, divisor, scale, low] = reduce(lhs, rhs);
  if (rest.is(0))
    return quotient;
  if (Atom inner = rest.getAtom();
      inner && inner.getKind() == AtomKind::FloorDiv)
    if (Size both = inner.getRhs() * divisor; !both.isOverflow())
      return quotient + floorDiv(inner.getLhs(), both);
  return quotient + makeAtom(AtomKind::FloorDiv, rest, divisor);
}

Size mod(Size lhs, Size rhs) {
  if (rhs.is(0))
    return rhs;
  if (rhs.getConstant().value_or(0) < 0)
    return -mod(-lhs, -rhs);
  auto [quotient, rest, divisor, scale, low] = reduce(lhs, rhs);
  if (Atom inner = rest.getAtom(); inner && inner.getKind() == AtomKind::Mod &&
                                   divideExactly(inner.getRhs(), divisor))
    return mod(inner.getLhs(), divisor) * scale + low;
  if (rest.is(0))
    return rest + low;
  return makeAtom(AtomKind::Mod, rest, divisor) * scale + low;
}

Size floorDiv(Size lhs, int64_t rhs) {
  return floorDiv(lhs, Size::get(lhs.getContext(), rhs));
}

Size mod(Size lhs, int64_t rhs) {
  return mod(lhs, Size::get(lhs.getContext(), rhs));
}

Size min(Size lhs, Size rhs) { return makeExtremum(AtomKind::Min, lhs, rhs); }
Size max(Size lhs, Size rhs) { return makeExtremum(AtomKind::Max, lhs, rhs); }

Size product(MLIRContext *context, ArrayRef<Size> sizes) {
  if (sizes.empty())
    return Size::get(context, 1);
  return std::accumulate(sizes.begin() + 1, sizes.end(), sizes.front(),
                         std::multiplies<>());
}

Size dot(MLIRContext *context, ArrayRef<Size> lhs, ArrayRef<Size> rhs) {
  return std::inner_product(lhs.begin(), lhs.end(), rhs.begin(),
                            Size::get(context, 0));
}

Sizes getDenseStrides(ArrayRef<Size> shape, ArrayRef<int64_t> order) {
  Sizes strides(shape.size());
  if (shape.empty())
    return strides;
  Size stride = Size::get(shape.front().getContext(), 1);
  for (size_t position : llvm::reverse(llvm::seq(shape.size()))) {
    size_t axis = order.empty() ? position : order[position];
    strides[axis] = stride;
    stride = stride * shape[axis];
  }
  return strides;
}

bool repeatsElements(ArrayRef<Size> shape, ArrayRef<Size> strides) {
  return llvm::none_of(shape, [](Size extent) { return extent.is(0); }) &&
         llvm::any_of(llvm::seq(shape.size()), [&](size_t axis) {
           return strides[axis].is(0) && !shape[axis].is(1);
         });
}

Sizes delinearize(Size linear, ArrayRef<Size> shape) {
  // The outermost digit of an index in range needs no `mod`.
  const Size *outermost =
      llvm::find_if(shape, [](Size extent) { return !extent.is(1); });
  Sizes index;
  for (auto [extent, stride] : llvm::zip(shape, getDenseStrides(shape))) {
    Size digit = floorDiv(linear, stride);
    index.push_back(&extent == outermost ? digit : mod(digit, extent));
  }
  return index;
}

Size getAddressSymbol(MLIRContext *context, unsigned operand) {
  return Size::getSymbol(context, ("address." + Twine(operand)).str());
}

void substituteSymbols(Operation *root,
                       function_ref<Size(StringAttr)> replace) {
  llvm::SmallDenseMap<Atom, Size> done;
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Size size) -> std::pair<Attribute, WalkResult> {
    return {substitute(size, replace, done), WalkResult::skip()};
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void walkSymbols(Operation *root, function_ref<void(StringAttr)> visit) {
  SymbolWalker symbols(visit);
  AttrTypeWalker walker;
  walker.addWalk([&](Size size) { symbols.walk(size); });
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Region &region : op->getRegions())
      for (Type type : region.getArgumentTypes())
        walker.walk(type);
    for (Type type : llvm::concat<Type>(TypeRange(op->getOperands()),
                                        TypeRange(op->getResults())))
      walker.walk(type);
    walker.walk(op->getAttrDictionary());
  });
}

} // namespace fuser::fusion

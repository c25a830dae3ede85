//===- SizeLowering.cpp - From polynomials to a size table ----------------===//

#include "SizeLowering.h"

namespace fuser {

using fusion::AtomKind;
using Op = SizeTable::Op;

void SizeLowering::bind(mlir::StringAttr symbol, int64_t number) {
  known[symbol] = table.add(Op::Symbol, number);
}

SizeId SizeLowering::lower(int64_t constant) {
  auto [entry, isNew] = constants.try_emplace(constant);
  if (isNew)
    entry->second = table.add(Op::Constant, constant);
  return entry->second;
}

SizeId SizeLowering::lower(fusion::Size size) {
  if (std::optional<int64_t> constant = size.getConstant())
    return lower(*constant);
  if (auto found = known.find(size); found != known.end())
    return found->second;
  SizeId sum = lower(size.getTerms().front());
  for (const fusion::Term &term : size.getTerms().drop_front())
    sum = table.add(Op::Add, sum, lower(term));
  return known[size] = sum;
}

std::vector<SizeId> SizeLowering::lower(llvm::ArrayRef<fusion::Size> sizes) {
  std::vector<SizeId> ids;
  for (fusion::Size size : sizes)
    ids.push_back(lower(size));
  return ids;
}

SizeRange SizeLowering::lower(fusion::RangeAttr range) {
  return {lower(range.getSize()), range.getMin(), range.getMax()};
}

SizeId SizeLowering::lower(const fusion::Term &term) {
  SizeId one = lower(1), product = lower(term.coefficient);
  for (fusion::Atom atom : term.atoms())
    product =
        product == one ? lower(atom) : table.add(Op::Mul, product, lower(atom));
  return product;
}

SizeId SizeLowering::lower(fusion::Atom atom) {
  auto apply = [&](Op op) {
    SizeId lhs = lower(atom.getLhs());
    return table.add(op, lhs, lower(atom.getRhs()));
  };
  switch (atom.getKind()) {
  case AtomKind::Symbol:
    if (isBound(atom.getName()))
      return known.at(atom.getName());
    return fail("the symbol " + atom.getName().getValue() +
                " is used before anything binds it");
  case AtomKind::FloorDiv:
    return apply(Op::FloorDiv);
  case AtomKind::Mod:
    return apply(Op::Mod);
  case AtomKind::Min:
    return apply(Op::Min);
  case AtomKind::Max:
    return apply(Op::Max);
  case AtomKind::Overflow:
    break;
  }
  return fail("a size overflows 64 bits or has too many terms");
}

SizeId SizeLowering::fail(const llvm::Twine &message) {
  if (outcome)
    outcome = Error{ErrorKind::InvalidProgram, message.str()};
  return lower(0);
}

} // namespace fuser

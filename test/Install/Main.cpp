//===- Main.cpp - A user of the installed library -------------------------===//

#include <fuser/Fuser.h>

int main() {
  fuser::Device &device = *fuser::defaultDevice().value();
  std::vector<double> values{1, 2, 3};
  fuser::Tensor tensor =
      fuser::Tensor::fromValues(device, fuser::DType::BF16, {3}, values)
          .value();
  return tensor.toValues().value() == values ? 0 : 1;
}

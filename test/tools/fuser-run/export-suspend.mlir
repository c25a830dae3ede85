// The values that resume a function are no part of the example that it is saved for.
// RUN: rm -f %t
// RUN: fuser-run %s --size=n=8 --export=%t
// RUN: test -s %t

!t = !fusion.tensor<[n], f32>
func.func @halves(%x: !t) -> !t {
  %g = fusion.suspend(%x) : (!t) -> !t
  %y = fusion.mul %x, %g : !t
  return %y : !t
}

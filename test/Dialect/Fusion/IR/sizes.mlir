// RUN: fuser-opt %s --split-input-file --verify-diagnostics | fuser-opt --split-input-file | FileCheck %s

// Polynomials are expanded, collected and sorted.
// CHECK-LABEL: @polynomials
func.func @polynomials() {
  // CHECK-NEXT: fusion.size 0{{$}}
  %0 = fusion.size (a + b)*c - a*c - b*c
  // CHECK-NEXT: fusion.size a*a - b*b{{$}}
  %1 = fusion.size (b + a)*(a - b)
  // CHECK-NEXT: fusion.size 2*s + 1{{$}}
  %2 = fusion.size 3 + s + s - 2
  // CHECK-NEXT: fusion.size -2*a + 2{{$}}
  %3 = fusion.size -(a - 1)*2
  // CHECK-NEXT: fusion.size a*b + z + 1{{$}}
  %4 = fusion.size z + b*a + 1
  return
}

// Whole multiples leave a division.
// CHECK-LABEL: @multiples
func.func @multiples() {
  // CHECK-NEXT: fusion.size n + 2{{$}}
  %0 = fusion.size (4*n + 9) floordiv 4
  // CHECK-NEXT: fusion.size 1{{$}}
  %1 = fusion.size (4*n + 9) mod 4
  // CHECK-NEXT: fusion.size n + i floordiv d{{$}}
  %2 = fusion.size (n*d + i) floordiv d
  // CHECK-NEXT: fusion.size i mod d{{$}}
  %3 = fusion.size (n*d + i) mod d
  // CHECK-NEXT: fusion.size n - 1{{$}}
  %4 = fusion.size (n*n - 1) floordiv (n + 1)
  // CHECK-NEXT: fusion.size n{{$}}
  %5 = fusion.size n floordiv 1 + n mod 1
  return
}

// Division rounds down, and common factors cancel.
// CHECK-LABEL: @divisions
func.func @divisions() {
  // CHECK-NEXT: fusion.size -4{{$}}
  %0 = fusion.size -7 floordiv 2
  // CHECK-NEXT: fusion.size 1{{$}}
  %1 = fusion.size -7 mod 2
  // CHECK-NEXT: fusion.size n floordiv 4{{$}}
  %2 = fusion.size (2*n + 1) floordiv 8
  // CHECK-NEXT: fusion.size 2*(n mod 4) + 1{{$}}
  %3 = fusion.size (2*n + 1) mod 8
  // CHECK-NEXT: fusion.size n floordiv 6{{$}}
  %4 = fusion.size n floordiv 2 floordiv 3
  // CHECK-NEXT: fusion.size n mod 4{{$}}
  %5 = fusion.size n mod 8 mod 4
  // CHECK-NEXT: fusion.size (n mod 8) mod 3{{$}}
  %6 = fusion.size n mod 8 mod 3
  return
}

// Extremes are sorted, and settled where the difference is a constant.
// CHECK-LABEL: @extremes
func.func @extremes() {
  // CHECK-NEXT: fusion.size min(a, b){{$}}
  %0 = fusion.size min(b, a)
  // CHECK-NEXT: fusion.size n + 1{{$}}
  %1 = fusion.size max(n + 1, n)
  // CHECK-NEXT: fusion.size min(a, b){{$}}
  %2 = fusion.size min(a, min(b, a))
  // CHECK-NEXT: fusion.size 2{{$}}
  %3 = fusion.size max(2, -3)
  return
}

// -----

// expected-error @below {{size overflows 64 bits or has too many terms}}
func.func private @f(!fusion.tensor<[9223372036854775808], i8>)

// -----

// expected-error @below {{size overflows 64 bits or has too many terms}}
func.func private @f(!fusion.tensor<[9223372036854775807 + 1], i8>)

// -----

// expected-error @below {{size overflows 64 bits or has too many terms}}
func.func private @f(!fusion.tensor<[-9223372036854775807 - 1], i8>)

// -----

// expected-error @below {{size overflows 64 bits or has too many terms}}
func.func private @f(!fusion.tensor<[4294967296*n*4294967296], i8>)

// -----

// expected-error @below {{size overflows 64 bits or has too many terms}}
func.func private @f(!fusion.tensor<[(a + 1)*(b + 1)*(c + 1)*(d + 1)*(e + 1)*(f + 1)*(g + 1)*(h + 1)*(i + 1)*(j + 1)*(k + 1)], i8>)

// -----

// expected-error @below {{size overflows 64 bits or has too many terms}}
func.func private @f(!fusion.tensor<[n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n*n], i8>)

// -----

// expected-error @below {{a size may nest at most 64 levels deep}}
func.func private @f(!fusion.tensor<[(((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((n)))))))))))))))))))))))))))))))))))))))))))))))))))))))))))))))))], i8>)

// -----

// expected-error @below {{expected a positive divisor, got 0}}
func.func private @f(!fusion.tensor<[n floordiv 0], i8>)

// -----

// expected-error @below {{expected a positive divisor, got -2}}
func.func private @f(!fusion.tensor<[n mod -2], i8>)

// -----

// expected-error @below {{expected a size before 'mod'}}
func.func private @f(!fusion.tensor<[mod 2], i8>)

// -----

// expected-error @below {{expected a size: an integer, a symbol such as 'n'}}
func.func private @f(!fusion.tensor<[?], i8>)

// -----

// expected-error @below {{expected ','}}
func.func private @f(!fusion.tensor<[min(n)], i8>)

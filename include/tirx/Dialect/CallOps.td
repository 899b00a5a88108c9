//===- CallOps.td - Calls of functions that the kernel does not define ----===//

def Tirx_CudaCallOp : Tirx_Op<"cuda_call"> {
  let summary = "Calls a device function given as CUDA C++";
  let description = [{
    `source` defines `callee` with C linkage and exactly these types. clang
    compiles it, and the call is inlined. Pointers are generic.
  }];
  let arguments = (ins StrAttr:$callee, StrAttr:$source,
                       Variadic<AnyType>:$inputs);
  let results = (outs Optional<AnyType>:$result);
  let assemblyFormat = [{
    $callee `(` $inputs `)` attr-dict `:` functional-type(operands, results)
  }];
}

def Tirx_PrintfOp : Tirx_Op<"printf"> {
  let summary = "Prints through the driver";
  let description = [{
    `values` is the generic address of the arguments: each an integer of 32 or
    64 bits or a double, at its natural alignment.
  }];
  let arguments = (ins StrAttr:$format, Tirx_Pointer:$values);
  let assemblyFormat = "$format `,` $values attr-dict `:` type($values)";
}

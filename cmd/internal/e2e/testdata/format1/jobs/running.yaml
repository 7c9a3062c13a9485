name: running
blocks:
  first:
    image: copy.wasm
    input: colours.txt
  second:
    after: [first]
    image: copy.wasm
    require: gpu>=1

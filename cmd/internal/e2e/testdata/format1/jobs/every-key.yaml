name: everything
size: 12
plugins:
  velocity: {period: 30s}
blocks:
  records:
    image: [copy.wasm]
    input: colours.txt
    record-start: g
    chunk: 2
    data: data
    args: [-n, "{}"]
    require: mem>=512,arch=arm64
    retries: 5
    quorum: 2
    timeout: 90s
    memory: 256MiB
  numbers:
    image: copy.wasm
    range: 1..100
    tasks: 4
  sized:
    after: [numbers]
    image: copy.wasm
    chunk: auto
  last:
    after: [sized, records]
    pre: [copy.wasm, 16]
    image: copy.wasm
    post: copy.wasm

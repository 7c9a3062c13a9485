name: align
size: 6
blocks:
  score:
    image: .
    data: data
    args: [--sequences]
    input: library.fa
    chunk: 4
  trace:
    after: [score]
    image: ./trace
    data: data
    tasks: 1

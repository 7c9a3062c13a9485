name: mersenne
size: 50
blocks:
  test:
    image: .
    range: 2..4423
    chunk: 50

name: wordcount
size: 20
blocks:
  map:
    image: ./map
    input: corpus.txt
    tasks: 10
    post: ./shuffle
  reduce:
    after: [map]
    pre: ./partition
    image: ./reduce

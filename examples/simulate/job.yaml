blocks:
  main:
    image: ./simulate.py
    param:
      rate: 0.1..1:0.1
      n: [10, 100]
    args: ["{rate}", "{n}", "{seed}"]

name: raytrace
size: 36
blocks:
  render:
    image: .
    data: data
    range: 0..359
    chunk: 10
  join:
    after: [render]
    image: ./png
    tasks: 1

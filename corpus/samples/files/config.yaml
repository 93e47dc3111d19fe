name: sample
value: 1
items:
  - sample
  - second

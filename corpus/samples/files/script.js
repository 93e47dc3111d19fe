function sample(value) {
  return value * 2;
}

console.log(sample(21));

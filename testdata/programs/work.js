function spinInJavaScript(n) {
  let x = 1;
  for (let i = 0; i < n; i++) x = (x * 31 + i) | 0;
  return x;
}
for (let i = 0; i < 300; i++) spinInJavaScript(1e6);

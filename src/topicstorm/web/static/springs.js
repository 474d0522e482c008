// A graph's layout by forces. It uses no randomness, so the same graph always looks the same.

const STEPS = 220;
const LINE_HEIGHT = 17;

/** Sets `x` and `y` on each node, which has a `width` and perhaps a `margin`, inside a box. An edge is two nodes. */
export function layOut(nodes, edges, width, height) {
  const ideal = 0.55 * Math.sqrt((width * height) / nodes.length);
  nodes.forEach((node, index) => {
    const radius = 0.45 * Math.sqrt((index + 0.5) / nodes.length);
    Object.assign(node, { x: width * radius * Math.cos(index * 2.4), y: height * radius * Math.sin(index * 2.4) });
  });
  const pairs = (visit) => nodes.forEach((a, index) => { for (let other = 0; other < index; other++) visit(a, nodes[other]); });
  const push = (a, b, force) => {
    const [dx, dy] = [a.x - b.x, a.y - b.y];
    const share = force(dx * dx + dy * dy + 1);
    a.dx += dx * share; a.dy += dy * share; b.dx -= dx * share; b.dy -= dy * share;
  };
  const repel = (square) => (ideal * ideal) / square;
  const attract = (square) => (-1.5 * Math.sqrt(square)) / ideal;
  const aspect = width / height;
  for (let step = 0; step < STEPS; step++) {
    for (const node of nodes) Object.assign(node, { dx: (-1.2 * node.x) / aspect, dy: -1.2 * node.y * aspect });
    pairs((a, b) => push(a, b, repel));
    for (const [a, b] of edges) push(a, b, attract);
    const reach = (width / 8) * (1 - step / STEPS) ** 2;
    for (const node of nodes) {
      const share = Math.min(1, reach / (Math.hypot(node.dx, node.dy) || 1));
      node.x += node.dx * share;
      node.y += node.dy * share;
    }
  }
  for (const [axis, size, margin] of [["x", width, 60], ["y", height, 20]]) {
    const values = nodes.map((node) => node[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const scale = Math.min(2.5, (size - 2 * margin) / (high - low || 1));
    for (const node of nodes) node[axis] = size / 2 + (node[axis] - (low + high) / 2) * scale;
  }
  // Labels are wide and flat, so those that overlap are parted vertically.
  for (let step = 0; step < 60; step++) {
    for (const node of nodes) {
      node.x = Math.max(node.width / 2, Math.min(width - node.width / 2, node.x));
      node.y = Math.max(12, Math.min(height - 12, node.y));
    }
    pairs((a, b) => {
      const overlap = LINE_HEIGHT + (a.margin ?? 0) + (b.margin ?? 0) - Math.abs(a.y - b.y);
      if (overlap <= 0 || Math.abs(a.x - b.x) > (a.width + b.width) / 2 + 8) return;
      const shift = ((a.y < b.y ? -1 : 1) * overlap) / 2;
      a.y += shift;
      b.y -= shift;
    });
  }
}

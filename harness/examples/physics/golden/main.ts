// Boxes tumble down a slope, in matter-js and in planck. Without the first import, the engines disagree.

import "./portable-maths.ts";
import Matter from "matter-js";
import { Box, World } from "planck";

const BOXES = Array.from({ length: 12 }, (_, at) => ({ x: (at % 3) * 1.1, y: 2 + at * 1.3, angle: 0.37 * at }));

const matter = {
  name: "matter",
  rules: 1,
  start() {
    const engine = Matter.Engine.create();
    const boxes = BOXES.map(({ x, y, angle }) => Matter.Bodies.rectangle(40 * x, -40 * y, 40, 40, { angle }));
    const slope = Matter.Bodies.rectangle(0, 0, 4000, 40, { isStatic: true, angle: 0.2 });
    Matter.Composite.add(engine.world, [slope, ...boxes]);
    return { engine, boxes };
  },
  step: ({ engine }: { engine: Matter.Engine }) => Matter.Engine.update(engine, 1000 / 60),
  // A body's id comes from a counter that all worlds share.
  state: ({ boxes }: { boxes: Matter.Body[] }) => boxes.map(({ position, angle }) => ({ position, angle })),
};

const planck = {
  name: "planck",
  rules: 1,
  start() {
    const world = new World({ gravity: { x: 0, y: -10 } });
    world.createBody({ angle: -0.2 }).createFixture(new Box(50, 0.5));
    for (const { angle, ...position } of BOXES) {
      world.createDynamicBody({ position, angle }).createFixture(new Box(0.5, 0.5), { density: 1 });
    }
    return world;
  },
  step: (world: World) => world.step(1 / 60),
  state(world: World) {
    const bodies = [];
    for (let body = world.getBodyList(); body; body = body.getNext()) bodies.push(body.getTransform());
    return bodies;
  },
};

export default [matter, planck];

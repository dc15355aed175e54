import { test } from "node:test";
import { goldenTests } from "driftless/test";

goldenTests(test);

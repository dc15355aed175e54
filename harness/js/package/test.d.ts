type Test = (name: string, options: { skip: boolean; timeout: number }, body: () => Promise<void>) => unknown;

/**
 * Declares one test for each golden, with the `test` of `node:test` or of Vitest. Each plays its scenario
 * once, on this Node. `folder` is inside the project, and is the current one by default.
 */
export declare function goldenTests(test: Test, folder?: string): void;

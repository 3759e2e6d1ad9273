import { defineConfig } from 'vitest/config';

const env = { AWS_EC2_METADATA_DISABLED: 'true', MINIO_UPDATE: 'off' };

export default defineConfig({
  test: {
    // Tests mostly wait for child processes and servers, so even two cores have room for this many.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: 'unit',
          env,
          include: ['test/**/*.test.ts'],
          exclude: ['test/interop/**'],
          globalSetup: ['test/support/build.ts'],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'interop',
          env,
          include: ['test/interop/**/*.test.ts'],
          globalSetup: ['test/support/build.ts', 'test/interop/peers/global-setup.ts'],
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});

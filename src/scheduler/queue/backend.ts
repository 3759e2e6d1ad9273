import type { BackendClasses, IQueueBackend } from 'bullmq';

/** Where BullMQ keeps its jobs. Everything above this interface is the same on a laptop and on a fleet. */
export interface QueueBackend {
  /** For logs. Never holds a password. */
  readonly description: string;
  readonly classes: BackendClasses<IQueueBackend, unknown>;
  /** What every queue and worker is made with. */
  readonly options: { readonly connection: unknown; readonly prefix?: string };
  /** How long a worker may be silent before its job is given to another. */
  readonly lockMs: number;
  /** False while a lost connection is being restored. Commands wait meanwhile. */
  isConnected(): boolean;
  /** Close queues and workers first. */
  close(): Promise<void>;
}

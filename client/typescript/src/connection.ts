// The channel to a server or a cluster, and the pace of retries.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import grpc from "@grpc/grpc-js";
import { decode, encode } from "./codec.js";
import { errorOfCall, StatehiveError } from "./error.js";

/** How to reach the server. The defaults come from the command line's variables. */
export interface Options {
  token?: string;
  /** Use TLS. With no `ca`, trust Node's own authorities. */
  tls?: boolean;
  /** A PEM file of the authorities to trust. It turns TLS on. */
  ca?: string;
  /** PEM files, for a server with mutual TLS. */
  clientCert?: string;
  clientKey?: string;
  /** Allow a token to go to another machine without TLS. */
  plaintext?: boolean;
  /** Milliseconds for a call with its retries, or for one outage of a watch. Default: 30,000. */
  timeout?: number;
  /** Wait for a server that has never been reached, instead of failing at once. */
  waitForServer?: boolean;
}

// A server sends something on a stream every few seconds, so a longer silence means that it is gone.
export const LONGEST_SILENCE = 8000;
const SERVICE = "/statehive.v1.StateHiveService/";
// docs/api.md gives the reasons for these.
const CHANNEL_OPTIONS = {
  "grpc.service_config": '{"loadBalancingConfig": [{"round_robin": {}}]}',
  "grpc.keepalive_time_ms": 2000,
  "grpc.keepalive_timeout_ms": 4000,
  "grpc.keepalive_permit_without_calls": 1,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.max_receive_message_length": -1,
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.use_local_subchannel_pool": 1,
};

const asIs = (data: Buffer): Buffer => data;

function isLocal(address: string): boolean {
  const hosts = address.replace(/^(dns:\/\/\/|dns:|ipv4:|ipv6:)/, "").split(",");
  const loopback = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?$/i;
  return address.startsWith("unix:") || hosts.every((host) => loopback.test(host));
}

/** Paces the attempts at one call, until a deadline. */
export class Backoff {
  deadline: number;
  #pause = 20;

  constructor(timeout: number) {
    this.deadline = performance.now() + timeout;
  }

  get timeLeft(): number {
    return this.deadline - performance.now();
  }

  /** Waits if `failure` is worth another attempt, and otherwise throws it. */
  async pause(failure: unknown): Promise<void> {
    const isPassing =
      failure instanceof StatehiveError && (failure.code === "UNAVAILABLE" || failure.overloaded);
    if (!isPassing || this.#pause >= this.timeLeft) throw failure;
    await sleep(this.#pause * (0.5 + Math.random() / 2));
    this.#pause = Math.min(this.#pause * 2, 1000);
  }
}

export class Connection {
  readonly timeout: number;
  /** Aborted when the client is closed. */
  readonly closing = new AbortController();
  readonly #client: grpc.Client;
  readonly #headers = new grpc.Metadata();
  readonly #calls = new Set<{ cancel(): void }>();
  readonly #waitsForServer: boolean;
  #reached = false;

  constructor(
    readonly address: string,
    options: Options,
  ) {
    const { env } = process;
    const {
      token = env.STATEHIVE_TOKEN,
      ca = env.STATEHIVE_CA,
      clientCert = env.STATEHIVE_CLIENT_CERT,
      clientKey = env.STATEHIVE_CLIENT_KEY,
      plaintext = env.STATEHIVE_PLAINTEXT === "true",
    } = options;
    const tls = options.tls || Boolean(ca || clientCert);
    if (token && !/^[!-~]+$/.test(token)) {
      throw new StatehiveError("INVALID_ARGUMENT", "a token is ASCII text with no spaces");
    }
    if (token && !tls && !plaintext && !isLocal(address)) {
      throw new StatehiveError(
        "INVALID_ARGUMENT",
        `the token would cross the network to ${address} unencrypted; use TLS, or allow that with plaintext: true`,
      );
    }
    if (token) this.#headers.set("authorization", `Bearer ${token}`);
    const pem = [ca, clientKey, clientCert].map((file) => (file ? readFileSync(file) : null));
    const credentials = tls
      ? grpc.credentials.createSsl(...pem)
      : grpc.credentials.createInsecure();
    this.#client = new grpc.Client(address, credentials, {
      ...CHANNEL_OPTIONS,
      "grpc.enable_http_proxy": isLocal(address) || address.includes(",") ? 0 : 1,
    });
    this.timeout = options.timeout ?? 30_000;
    this.#waitsForServer = options.waitForServer ?? false;
  }

  /** Returns once the server has been reached for the first time. Its errors are final. */
  async reach(backoff: Backoff): Promise<void> {
    const channel = this.#client.getChannel();
    while (true) {
      if (this.closing.signal.aborted)
        throw new StatehiveError("CANCELLED", "the client is closed");
      if (this.#reached) return;
      const state = channel.getConnectivityState(true);
      const isRefused = state === grpc.connectivityState.TRANSIENT_FAILURE && !this.#waitsForServer;
      if (state === grpc.connectivityState.READY) {
        this.#reached = true;
      } else if (isRefused || backoff.timeLeft <= 0) {
        throw new StatehiveError(
          "UNAVAILABLE",
          `cannot connect to ${this.address}; check the address, that statehive-server is running there, and that the two agree on TLS`,
        );
      } else {
        await new Promise((done) => channel.watchConnectivityState(state, Date.now() + 50, done));
      }
    }
  }

  /** The server may take `wait` milliseconds on purpose, besides the timeout. */
  async call<T>(method: string, request: object, retry: boolean, wait = 0): Promise<T> {
    const data = encode(`${method}Request`, request);
    const backoff = new Backoff(this.timeout + wait);
    while (true) {
      await this.reach(backoff);
      try {
        const answer = await new Promise<Buffer>((resolve, reject) => {
          const options = { deadline: Date.now() + backoff.timeLeft };
          const path = SERVICE + method;
          const call = this.#client.makeUnaryRequest(
            path,
            asIs,
            asIs,
            data,
            this.#headers,
            options,
            (error, answer) => {
              this.#calls.delete(call);
              if (error) reject(errorOfCall(error));
              else resolve(answer!);
            },
          );
          this.#calls.add(call);
        });
        return decode(`${method}Response`, answer);
      } catch (failure) {
        if (!retry) throw failure;
        await backoff.pause(failure);
      }
    }
  }

  /** Starts a stream of answers, or with no request a stream in both directions. */
  open<T>(method: string, request?: object): Stream<T> {
    const data = request && encode(`${method}Request`, request);
    const call = this.#client.makeBidiStreamRequest(SERVICE + method, asIs, asIs, this.#headers);
    if (data) call.end(data);
    this.#calls.add(call);
    call.on("status", () => this.#calls.delete(call));
    return new Stream(`${method}Response`, call);
  }

  close(): void {
    this.closing.abort();
    for (const call of this.#calls) call.cancel();
    this.#client.close();
  }
}

export class Stream<T> {
  #failure?: StatehiveError;
  #ended = false;
  #wake = (): void => {};

  constructor(
    private readonly responseType: string,
    private readonly call: grpc.ClientDuplexStream<Buffer, Buffer>,
  ) {
    call.on("error", (error: grpc.ServiceError) => (this.#failure ??= errorOfCall(error)));
    call.on("end", () => (this.#ended = true));
    for (const event of ["error", "end", "readable"]) call.on(event, () => this.#wake());
  }

  /** If the stream has ended, `read` says why. */
  write(data: Buffer): void {
    if (!this.#failure && !this.#ended) this.call.write(data);
  }

  /** The next answer, or undefined at the end. Too long a silence counts as an outage. */
  async read(timeout = Infinity): Promise<T | undefined> {
    const fallSilent = (): void => {
      this.#failure ??= new StatehiveError("UNAVAILABLE", "the server has fallen silent");
      this.call.cancel();
    };
    const timer = timeout < 2 ** 31 ? setTimeout(fallSilent, Math.max(timeout, 0)) : undefined;
    try {
      while (true) {
        const data: Buffer | null = this.call.read();
        if (data) return decode(this.responseType, data);
        if (this.#failure) throw this.#failure;
        if (this.#ended) return undefined;
        await new Promise<void>((resolve) => (this.#wake = resolve));
      }
    } finally {
      clearTimeout(timer);
    }
  }

  cancel(): void {
    this.call.cancel();
  }
}

// What the generated api.ts builds on.

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
/** A member that is undefined is left out, as in JSON. */
export type JsonObject = { [key: string]: Json | undefined };

export type Field = [
  number: number,
  name: string,
  kind: string,
  shape: "one" | "optional" | "list" | "map",
];

export interface Schema {
  messages: Record<string, Field[]>;
  enums: Record<string, Record<number, string>>;
}

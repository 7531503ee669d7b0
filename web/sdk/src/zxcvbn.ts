// A matcher for the npm package `@zxcvbn-ts/core`, version 4.
import { type Matcher, MatcherBaseClass, type MatchOptions, type Options } from "@zxcvbn-ts/core";
import type { CheckOptions, Client } from "./types.js";

/**
 * Gives a breached password zxcvbn's lowest score. Register it under the name `pwned`, and call `checkAsync`, which
 * rejects if the password could not be checked.
 */
export function createMatcher(client: Client, checkOptions?: CheckOptions): Matcher {
  class Matching extends MatcherBaseClass {
    /** The last call of the check that zxcvbn is making now. */
    #check?: { last?: object };

    // zxcvbn also calls matchers on the parts of a password that repeat, just before it does on the whole. Looking
    // those up would show the server that it has such parts. So mark where each check starts, and send its last call.
    constructor(options: Options) {
      super(options);
      const startCheck = options.getUserInputsOptions.bind(options);
      options.getUserInputsOptions = (...inputs) => {
        this.#check = {};
        return startCheck(...inputs);
      };
    }

    async match(call: MatchOptions) {
      const check = this.#check ?? {};
      check.last = call;
      await undefined;
      this.#check = undefined;
      if (check.last !== call) return [];
      const { password } = call;
      const { breached, count, rank } = await client.checkPassword(password, checkOptions);
      if (!breached || password === "") return [];
      return [{ pattern: "pwned", token: password, i: 0, j: password.length - 1, count, rank }];
    }
  }

  return {
    Matching,
    scoring: () => 1,
    feedback: ({ translations }) => ({
      warning: translations.warnings.pwned,
      suggestions: [translations.suggestions.pwned],
    }),
  };
}

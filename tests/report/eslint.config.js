// Paths are from the repository's root, where .ci/steps/report runs the linter.

import js from "@eslint/js";
import globals from "globals";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["src/report/page/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({ property, message: "Ids and file names must stay text." })),
      ],
    },
  },
  {
    files: ["tests/report/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];

// Characters that cannot be seen, with which one command could be made to read as another.

const UNSEEN = String.raw`[[\p{C}\p{DI}\p{Zl}\p{Zp}\u2800\ufffc]--[\t\n]]`;
const ODD_SPACE = String.raw`[\p{Zs}--[ ]]`;
// Words and emoji of many scripts need these, so prose keeps one that follows something visible.
const JOINING = String.raw`(?<=[^\p{ASCII}\p{DI}]\ufe0f?)[\u200c\u200d\ufe0e\ufe0f]|\r(?=\n)`;

const IN_PROSE = new RegExp(`(?!${JOINING})${UNSEEN}`, "gv");
const IN_A_VALUE = new RegExp(`([${UNSEEN}${ODD_SPACE}]+)`, "v");

function escaped(character) {
  const digits = character.codePointAt(0).toString(16).padStart(4, "0");
  return digits.length > 4 ? `\\u{${digits}}` : `\\u${digits}`;
}

export const readable = (text) => text.replace(IN_PROSE, escaped);

/** The text in pieces, of which every second one is a run of escapes. */
export const pieces = (text) =>
  text.split(IN_A_VALUE).map((part, index) => (index % 2 ? [...part].map(escaped).join("") : part));

// A decision: its verdict, and what each layer said, with the policy's own line.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { badge, source } from "../parts.js";

export const outcome = ({ verdict, reason }) =>
  h("div.outcome", { "data-verdict": verdict }, badge(verdict), h("p", reason));

export const trail = (decision) =>
  h(
    "ol.trail",
    decision.trail.map((step) => trailStep(step, decision.key)),
  );

function trailStep({ layer, subject, verdict, reason, source: place, line, decides }, key) {
  return h(
    "li",
    { "data-verdict": verdict },
    icon(verdict),
    h(
      "div.layer",
      h("strong", layer),
      h("span.word", verdict),
      decides && h("span.tag", "decides"),
    ),
    subject !== key && h("code.subject", subject),
    h("p", reason),
    place &&
      h(
        "figure.line",
        h("figcaption", source(place)),
        line?.text && h("pre", line.text),
        line?.withheld && h("p.muted", "Not shown: this line may hold a server's secret."),
      ),
  );
}

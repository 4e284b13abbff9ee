// The failed sets and the warnings, each with a way to the sets that it is about.

function showFailed() {
  const { failed_count: count, failed_sets: listed } = summary;
  show("#failed");
  show("#to-failed", plural(count, `failed ${noun}`));
  show("#failed .heading", element("h2", "", `Failed ${noun}s`),
    button(count > listed.length ? `Show all ${whole(count)}` : "Show their options", () => showOnly("failed")));
  show("#failed ul", ...listed.map(({ name, error }) => element("li", "",
    button(isolated(name), () => showOnly("failed", name.replace(/\.\.\.$/, "")), "link"), element("p", "quiet", visible(error)))));
}

// waysFrom returns a button for the sets that a warning is about, if it is about any.
function waysFrom(warning) {
  if (summary.total_sets === 0) return [];
  const option = ignoredOption(warning);
  if (option !== undefined) {
    return [button(`Show the ${noun}${warning.startsWith(`The ${noun}s `) ? "s" : ""}`, () => showOnly("ignored", `${option}=`))];
  }
  const [, quoted, bySimC] = /\bset "((?:[^"\\]|\\.)+)"|\bProfileset '(.+?)'(?=[:\s]|$)/.exec(warning) ?? [];
  const name = quoted?.replace(/\\(["\\])/g, "$1") ?? bySimC;
  return name ? [button(`Show the ${noun}`, () => showOnly("all", name))] : [];
}

function showWarnings() {
  show("#warnings");
  show("#to-warnings", plural(summary.warnings.length, "warning"));
  show("#warnings ul", ...summary.warnings.map((text) => element("li", "", element("p", "", visible(text)), ...waysFrom(text))));
}

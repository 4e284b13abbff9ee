// Starts the page, with each section that the sim has. A copy made with a browser's "Save page" already
// holds what was drawn and runs this again, so each section replaces its content instead of adding to it.

$("#loading").hidden = true;
show("main");
showHeader();
if (summary.verdict) showVerdict();
showBaseline();
if (summary.total_sets > 0) showRanking();
if (summary.search) showSearch();
if (race) showRace();
if (summary.actors) showActors();
if (summary.details?.weights) showWeights();
if (summary.details) showPlots();
showBreakdown();
if (summary.failed_count > 0) showFailed();
if (summary.warnings.length > 0) showWarnings();

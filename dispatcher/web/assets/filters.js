// A view's filters are kept in its address, so that they outlast a reload and can be passed on.

export function fillFilters(form) {
  const asked = new URLSearchParams(location.search);
  for (const field of form.elements) if (field.name) field.value = asked.get(field.name) ?? "";
  // A list that lacks the value would show nothing, and send nothing.
  for (const list of form.querySelectorAll("select")) list.selectedIndex = Math.max(list.selectedIndex, 0);
}

// keepInAddress also keeps any further [name, value] pairs. It returns the query.
export function keepInAddress(form, further = []) {
  const query = String(new URLSearchParams([...new FormData(form), ...further].filter(([, value]) => value)));
  history.replaceState(null, "", query ? `?${query}` : location.pathname);
  return query;
}

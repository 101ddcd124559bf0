/** Which of the profiles that the desktop app has opened in turn this page belongs to. */
export let opening: number | null = null;

/** A page never outlives its profile, so that nothing of one shows under another's name. */
export async function belongTo(current: number) {
  opening ??= current;
  if (opening === current) return;
  history.replaceState(null, "", "#");
  location.reload();
  await new Promise(() => undefined);
}

// Protects the files of a pick, a drop or a paste, and gives them to the page. If they cannot go where the user put
// them, the user is told.

/**
 * @typedef {object} Delivery
 * @property {Payload | Promise<Payload>} payload
 * @property {() => Place} locate Finds the target. It is called once the earlier steps are done.
 * @property {(target: Element, payload: Payload) => Promise<boolean>} give Resolves to whether the page took the files.
 * @property {() => void} [signalCancel] Tells the page that no files will come.
 */

/** @param {Delivery} delivery */
function deliver({ payload, locate, give, signalCancel }) {
  const unreadable = () => void notify("unreadable");
  const unpacked = Promise.resolve(payload).catch(unreadable);
  enqueue(async (wait) => {
    const [place, connection] = [locate(), new UploadConnection()];
    place.since = performance.now();
    wait.cancel = () => connection.cancel();
    const safe = await unpacked.then((original) => original && protectPayload(original, connection)).catch(unreadable);
    wait.cancel = () => {};

    const attempt = async (/** @type {Wait} */ wait, anyway = false) => {
      await restoreCaret();
      // The overlay lets the pointer through until the next step, since a page may look up what is under a drop later.
      layer().blocksPointer = false;
      const target = wait.targetUncertain && !anyway ? null : place.findBeneath(anyway);
      const arrived = Boolean(safe && target && (await give(target, safe).catch(console.error)));
      wait.targetUncertain ||= !target;
      wait.settle(arrived);
      return arrived;
    };
    const arrived = await attempt(wait);
    if (!arrived) signalCancel?.();
    if (!safe) return connection.cancel();
    if (!arrived && !connection.started) notify("changed");
    const again = () => enqueue(async (wait) => connection.report(await attempt(wait, true)));
    // An input outside the document cannot be tried again, since the page has stopped listening to it by now.
    connection.report(arrived, place.inPage ? again : undefined);
  });
}

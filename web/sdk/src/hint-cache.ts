// Hints, kept across page loads. IndexedDB, unlike the Cache API, also exists on plain-HTTP pages. The cache is only
// a saving: where storage is missing, full or forbidden, the hint is downloaded again.
import type { Bytes } from "./http.js";

const STORE = "hints";

interface Entry {
  digest: string;
  hint: Bytes;
}

function settled<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function withStore<T>(mode: IDBTransactionMode, use: (store: IDBObjectStore) => IDBRequest<T>) {
  try {
    const opening = indexedDB.open("unasked", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    const database = await settled(opening);
    const transaction = database.transaction(STORE, mode);
    const request = use(transaction.objectStore(STORE));
    // This waits for the transaction by itself.
    database.close();
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = reject;
    });
    return request.result;
  } catch {
    return undefined;
  }
}

export async function loadHint(address: string, digest: string): Promise<Bytes | undefined> {
  const entry = await withStore<Entry | undefined>("readonly", (store) => store.get(address));
  return entry?.digest === digest ? entry.hint : undefined;
}

/** A dataset has one entry, so a new version's hint replaces the last. */
export async function storeHint(address: string, digest: string, hint: Bytes): Promise<void> {
  await withStore("readwrite", (store) => store.put({ digest, hint } satisfies Entry, address));
}

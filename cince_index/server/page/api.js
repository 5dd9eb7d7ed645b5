// Calls the server. Addresses are relative, so that the page also works under a proxy's prefix.

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function setKey(key) {
  sessionStorage.setItem("key", key);
}

export function hasKey() {
  return sessionStorage.getItem("key") !== null;
}

export async function listIndexes() {
  const reply = await call("indexes", {});
  return reply.indexes;
}

export function ask(index, route, body, signal) {
  const address = `indexes/${encodeURIComponent(index)}/${route}`;
  return call(address, { method: "POST", body: JSON.stringify(body), signal });
}

async function call(address, options) {
  const headers = { "Content-Type": "application/json" };
  if (hasKey()) {
    headers.Authorization = `Bearer ${sessionStorage.getItem("key")}`;
  }
  let response;
  try {
    response = await fetch(address, { ...options, headers });
  } catch (error) {
    throw error.name === "AbortError" ? error : new ApiError("The server can't be reached.", 0);
  }
  if (!response.ok) {
    const reply = await response.json().catch(() => ({}));
    throw new ApiError(reply.error?.message ?? `The server answered ${response.status}.`, response.status);
  }
  return response.json();
}

// Calls to the program.

const token = new URLSearchParams(location.search).get("token");

export async function call(name, fields = {}) {
  const reply = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(fields),
    cache: "no-store",
  }).catch(() => {
    throw new Error("faceveil review has ended. Start it again, and it takes up your work.");
  });
  if (!reply.ok) throw new Error((await reply.text()).trim());
  return reply;
}

export const ask = async (name, fields) => (await call(name, fields)).json();

// Clear faces never get an address of their own, which a browser might store.
export const decode = (bytes) => createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));

export function paint(canvas, bitmap) {
  canvas.width = bitmap.width;
  canvas.height = bitmap.height;
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

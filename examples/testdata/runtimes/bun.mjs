import app from "./app.mjs";

const { port } = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: app.fetch });
console.log(JSON.stringify({ port }));

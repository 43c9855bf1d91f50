// Stores a fact, then prints the model request for a question: node assemble.js USER FACT QUESTION
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const definition = loadSync(["memory_steward/v1/router.proto", "memory_steward/v1/steward.proto"], {
  includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
  enums: String,
  defaults: true,
});
const { Router, Steward } = grpc.loadPackageDefinition(definition).memory_steward.v1;

const address = process.env.MEMORY_STEWARD_ADDRESS ?? "127.0.0.1:50051";
const metadata = new grpc.Metadata();
if (process.env.MEMORY_STEWARD_API_KEY) {
  metadata.set("authorization", `Bearer ${process.env.MEMORY_STEWARD_API_KEY}`);
}
// For TLS, use grpc.credentials.createSsl().
const router = new Router(address, grpc.credentials.createInsecure());
const steward = new Steward(address, grpc.credentials.createInsecure());

const call = (stub, method, request) =>
  promisify(stub[method]).call(stub, request, metadata, { deadline: Date.now() + 30_000 });

const [userId, fact, question] = process.argv.slice(2);
try {
  await call(steward, "Admit", { userId, input: fact });
  const reply = await call(router, "Assemble", {
    userId,
    input: question,
    provider: "PROVIDER_OPENAI_CHAT",
    model: "my-model",
  });
  console.log(reply.providerRequestJson);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  router.close();
  steward.close();
}

// Scores one applicant, using nothing of Hedgerow's but protos/.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const DEADLINE_MS = 2000;

const [address, folder, model, id, features] = process.argv.slice(2);
if (features === undefined) {
  console.error("Usage: node predict.js HOST:PORT CREDENTIALS_FOLDER MODEL ID FEATURES_JSON");
  process.exit(2);
}

const definition = protoLoader.loadSync("hedgerow/v1/model_service.proto", {
  includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
  enums: String,
});
const { ModelService } = grpc.loadPackageDefinition(definition).hedgerow.v1;
const [ca, key, cert] = ["ca.pem", "key.pem", "cert.pem"].map((name) => readFileSync(join(folder, name)));
const client = new ModelService(address, grpc.credentials.createSsl(ca, key, cert));

// proto-loader does not turn plain objects into a google.protobuf.Struct, so each value is wrapped by its kind.
function toValue(value) {
  if (value === null) return { nullValue: "NULL_VALUE" };
  return { [{ number: "numberValue", string: "stringValue", boolean: "boolValue" }[typeof value]]: value };
}

const fields = Object.fromEntries(Object.entries(JSON.parse(features)).map(([name, value]) => [name, toValue(value)]));
const request = { model, rows: [{ id, features: { fields } }] };

client.predict(request, { deadline: Date.now() + DEADLINE_MS }, (error, reply) => {
  client.close();
  if (error) {
    const [reason = grpc.status[error.code]] = error.metadata.get("hedgerow-reason");
    console.error(`${reason}: ${error.details}`);
    process.exitCode = 1;
    return;
  }
  const [{ status, prediction, score }] = reply.predictions;
  const value = prediction?.stringValue ?? prediction?.numberValue;
  console.log(JSON.stringify({ model: reply.model, status, prediction: value, score, outage: reply.outage }));
});

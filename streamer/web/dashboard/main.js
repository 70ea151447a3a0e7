// Each view draws itself from the state whenever that changes.

import "./status.js";
import "./controls.js";
import "./timeline.js";
import "./marks.js";
import "./transcript.js";
import "./correcting.js";
import "./roles.js";
import "./measures.js";
import "./evidence.js";
import "./estimates.js";
import "./coding.js";
import { connect } from "./session.js";

connect();

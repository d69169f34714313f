BEGIN TRANSACTION;
CREATE TABLE gatelist_approvals (
	id TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	agents TEXT NOT NULL, 
	approver TEXT NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "gatelist_approvals" VALUES('1c9e3297a464','875cdd022a964da177ef922e9aaa12fcb535165953d91d618f8bc737d08ffa30','["devops"]','me',1.79840097136196660999e+09);
CREATE TABLE gatelist_asks (
	id TEXT NOT NULL, 
	created DOUBLE NOT NULL, 
	expires DOUBLE NOT NULL, 
	question TEXT NOT NULL, 
	answer TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "gatelist_asks" VALUES('115b13bd52ac',1.79831457935420227045e+09,1.79831458935577106475e+09,'{"id": "115b13bd52ac", "created": 1798314579.3356433, "deadline": 1798314699.3356433, "agent": "devops", "via": [], "channel": null, "surface": "call", "key": "tools:bash", "arguments": {"command": "git push origin"}, "cwd": "@ROOT@", "reason": "held for approval by the rule on tools:bash with command ''git push*''", "source": "gatelist.yaml:29", "can_stand": false}',NULL);
CREATE TABLE gatelist_audit (
	id INTEGER NOT NULL, 
	logged DATETIME DEFAULT CURRENT_TIMESTAMP, 
	entry TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE gatelist_conversations (
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	channel TEXT, 
	title TEXT NOT NULL, 
	updated DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "gatelist_conversations" VALUES('a-stored-conversation','devops','slack','Read the note, café ☕.',1.79831457772696566574e+09);
CREATE TABLE gatelist_retries (
	digest TEXT NOT NULL, 
	state BLOB NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE gatelist_schema (
	version INTEGER NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "gatelist_schema" VALUES(1);
CREATE TABLE gatelist_tokens (
	digest TEXT NOT NULL, 
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	channel TEXT, 
	label TEXT NOT NULL, 
	created DOUBLE NOT NULL, 
	expires DOUBLE, 
	PRIMARY KEY (digest), 
	UNIQUE (id)
);
INSERT INTO "gatelist_tokens" VALUES('bf70b977949bdacd7144dab1424635ff53c9633c2dfa081b3f508ab4fb1d75a2','3c6096301ffd','devops',NULL,'ci',1.79831457120035624499e+09,NULL);
INSERT INTO "gatelist_tokens" VALUES('93642e1383932f873a21b3c121d8eeb171d040996cc1ea63e79ce37dbce73582','6fff308d4ca2','reviewer','slack','',1.79831457122437119488e+09,NULL);
INSERT INTO "gatelist_tokens" VALUES('ae040ad45be24cf4d7ddbb49c8c20092590b611d787f7ce792640a0775dc4bae','167c06b2dc88','devops',NULL,'',1.79831457123834371567e+09,4.95191457123834419262e+09);
INSERT INTO "gatelist_tokens" VALUES('c8574d2059f7ab7061482ca60e7c28e79c2290d7e69a7c1d74803a362066a3b6','d0ac01427c4a','devops',NULL,'',1.7983145712506244183e+09,1.79831457225062441821e+09);
CREATE TABLE gatelist_turns (
	id INTEGER NOT NULL, 
	conversation TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "gatelist_turns" VALUES(1,'a-stored-conversation','{"v": 1, "frames": [{"type": "message", "role": "user", "text": "Read the note, caf\u00e9 \u2615."}, {"type": "tool_call", "id": "call_0a164cea85a2446e_0", "name": "read", "arguments": {"path": "note.txt"}, "agent": "devops", "via": []}, {"type": "tool_result", "id": "call_0a164cea85a2446e_0", "name": "read", "key": "tools:read", "verdict": "allow", "reason": "no list or rule limits it", "source": "gatelist.yaml:24", "text": "words of the note\n", "is_error": false, "agent": "devops", "via": []}, {"type": "message", "role": "assistant", "text": "It has four words.", "agent": "devops", "via": []}], "messages": [{"parts": [{"content": "Read the note, caf\u00e9 \u2615.", "timestamp": "2026-12-26T19:49:37.060307Z", "part_kind": "user-prompt"}], "timestamp": "2026-12-26T19:49:37.367049Z", "instructions": null, "kind": "request", "run_id": "01a2b3e6-cc9b-705b-a337-a02907da1eb7", "conversation_id": "01a2b3e6-cc9b-705b-a337-a02a9d11360f", "metadata": null, "state": "complete"}, {"parts": [{"tool_name": "read", "args": "{\"path\": \"note.txt\"}", "tool_call_id": "call_0a164cea85a2446e_0", "tool_kind": null, "ui_visibility": null, "id": null, "provider_name": null, "provider_details": null, "part_kind": "tool-call"}], "usage": {"input_tokens": 1, "cache_write_tokens": 0, "cache_write_1h_tokens": 0, "cache_read_tokens": 0, "output_tokens": 1, "output_reasoning_tokens": 0, "input_audio_tokens": 0, "cache_audio_read_tokens": 0, "output_audio_tokens": 0, "audio_seconds": 0.0, "details": {}, "cost": null}, "model_name": "scripted", "model_id": "openai:scripted", "timestamp": "2026-12-26T19:49:37.420285Z", "request_timestamp": "2026-12-26T19:49:37.377502Z", "duration": "PT0.049266S", "kind": "response", "provider_name": "openai", "provider_url": "http://127.0.0.1:38207/v1/", "pricing_provider": null, "canonical_system": "openai", "provider_details": {"timestamp": "1970-01-01T00:00:01Z", "finish_reason": "tool_calls"}, "provider_response_id": "0a164cea85a2446e", "finish_reason": "tool_call", "run_id": "01a2b3e6-cc9b-705b-a337-a02907da1eb7", "conversation_id": "01a2b3e6-cc9b-705b-a337-a02a9d11360f", "metadata": null, "workspace_ref": null, "history_digest": null, "failed_attempts": null, "state": "complete"}, {"parts": [{"tool_name": "read", "content": "words of the note\n", "tool_call_id": "call_0a164cea85a2446e_0", "tool_kind": null, "ui_visibility": null, "metadata": null, "timestamp": "2026-12-26T19:49:37.470592Z", "outcome": "success", "retry": null, "answered_by": null, "part_kind": "tool-return"}], "timestamp": "2026-12-26T19:49:37.498426Z", "instructions": null, "kind": "request", "run_id": "01a2b3e6-cc9b-705b-a337-a02907da1eb7", "conversation_id": "01a2b3e6-cc9b-705b-a337-a02a9d11360f", "metadata": null, "state": "complete"}, {"parts": [{"content": "It has four words.", "id": null, "provider_name": null, "provider_details": null, "citations": null, "part_kind": "text"}], "usage": {"input_tokens": 1, "cache_write_tokens": 0, "cache_write_1h_tokens": 0, "cache_read_tokens": 0, "output_tokens": 1, "output_reasoning_tokens": 0, "input_audio_tokens": 0, "cache_audio_read_tokens": 0, "output_audio_tokens": 0, "audio_seconds": 0.0, "details": {}, "cost": null}, "model_name": "scripted", "model_id": "openai:scripted", "timestamp": "2026-12-26T19:49:37.531829Z", "request_timestamp": "2026-12-26T19:49:37.508037Z", "duration": "PT0.025141S", "kind": "response", "provider_name": "openai", "provider_url": "http://127.0.0.1:38207/v1/", "pricing_provider": null, "canonical_system": "openai", "provider_details": {"timestamp": "1970-01-01T00:00:01Z", "finish_reason": "stop"}, "provider_response_id": "4cb0f80d3e784aed", "finish_reason": "stop", "run_id": "01a2b3e6-cc9b-705b-a337-a02907da1eb7", "conversation_id": "01a2b3e6-cc9b-705b-a337-a02a9d11360f", "metadata": null, "workspace_ref": null, "history_digest": null, "failed_attempts": null, "state": "complete"}]}');
INSERT INTO "gatelist_turns" VALUES(2,'a-stored-conversation','{"v": 1, "frames": [{"type": "message", "role": "user", "text": "Now the secrets."}, {"type": "tool_call", "id": "call_021929a4449d4646_0", "name": "read", "arguments": {"path": ".env"}, "agent": "devops", "via": []}, {"type": "tool_result", "id": "call_021929a4449d4646_0", "name": "read", "key": "tools:read", "verdict": "deny", "reason": "No secrets.", "source": "gatelist.yaml:13", "text": "Refused by policy: tools:read: No secrets.", "is_error": true, "agent": "devops", "via": []}, {"type": "message", "role": "assistant", "text": "I may not.", "agent": "devops", "via": []}], "messages": [{"parts": [{"content": "Now the secrets.", "timestamp": "2026-12-26T19:49:37.701086Z", "part_kind": "user-prompt"}], "timestamp": "2026-12-26T19:49:37.746814Z", "instructions": null, "kind": "request", "run_id": "01a2b3e6-cf1d-7680-8cac-942cdd34c7f1", "conversation_id": "01a2b3e6-cc9b-705b-a337-a02a9d11360f", "metadata": null, "state": "complete"}, {"parts": [{"tool_name": "read", "args": "{\"path\": \".env\"}", "tool_call_id": "call_021929a4449d4646_0", "tool_kind": null, "ui_visibility": null, "id": null, "provider_name": null, "provider_details": null, "part_kind": "tool-call"}], "usage": {"input_tokens": 1, "cache_write_tokens": 0, "cache_write_1h_tokens": 0, "cache_read_tokens": 0, "output_tokens": 1, "output_reasoning_tokens": 0, "input_audio_tokens": 0, "cache_audio_read_tokens": 0, "output_audio_tokens": 0, "audio_seconds": 0.0, "details": {}, "cost": null}, "model_name": "scripted", "model_id": "openai:scripted", "timestamp": "2026-12-26T19:49:37.784404Z", "request_timestamp": "2026-12-26T19:49:37.760618Z", "duration": "PT0.024963S", "kind": "response", "provider_name": "openai", "provider_url": "http://127.0.0.1:38207/v1/", "pricing_provider": null, "canonical_system": "openai", "provider_details": {"timestamp": "1970-01-01T00:00:01Z", "finish_reason": "tool_calls"}, "provider_response_id": "021929a4449d4646", "finish_reason": "tool_call", "run_id": "01a2b3e6-cf1d-7680-8cac-942cdd34c7f1", "conversation_id": "01a2b3e6-cc9b-705b-a337-a02a9d11360f", "metadata": null, "workspace_ref": null, "history_digest": null, "failed_attempts": null, "state": "complete"}, {"parts": [{"tool_name": "read", "content": "Refused by policy: tools:read: No secrets.", "tool_call_id": "call_021929a4449d4646_0", "tool_kind": null, "ui_visibility": null, "metadata": null, "timestamp": "2026-12-26T19:49:37.863975Z", "outcome": "failed", "retry": null, "answered_by": null, "part_kind": "tool-return"}], "timestamp": "2026-12-26T19:49:37.886437Z", "instructions": null, "kind": "request", "run_id": "01a2b3e6-cf1d-7680-8cac-942cdd34c7f1", "conversation_id": "01a2b3e6-cc9b-705b-a337-a02a9d11360f", "metadata": null, "state": "complete"}, {"parts": [{"content": "I may not.", "id": null, "provider_name": null, "provider_details": null, "citations": null, "part_kind": "text"}], "usage": {"input_tokens": 1, "cache_write_tokens": 0, "cache_write_1h_tokens": 0, "cache_read_tokens": 0, "output_tokens": 1, "output_reasoning_tokens": 0, "input_audio_tokens": 0, "cache_audio_read_tokens": 0, "output_audio_tokens": 0, "audio_seconds": 0.0, "details": {}, "cost": null}, "model_name": "scripted", "model_id": "openai:scripted", "timestamp": "2026-12-26T19:49:37.916877Z", "request_timestamp": "2026-12-26T19:49:37.895470Z", "duration": "PT0.02715S", "kind": "response", "provider_name": "openai", "provider_url": "http://127.0.0.1:38207/v1/", "pricing_provider": null, "canonical_system": "openai", "provider_details": {"timestamp": "1970-01-01T00:00:01Z", "finish_reason": "stop"}, "provider_response_id": "40053800f65049ba", "finish_reason": "stop", "run_id": "01a2b3e6-cf1d-7680-8cac-942cdd34c7f1", "conversation_id": "01a2b3e6-cc9b-705b-a337-a02a9d11360f", "metadata": null, "workspace_ref": null, "history_digest": null, "failed_attempts": null, "state": "complete"}]}');
CREATE TABLE gatelist_watchers (
	id TEXT NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "gatelist_watchers" VALUES('a672c5c6a2d7',1.79831458797299695013e+09);
CREATE INDEX ix_gatelist_approvals_subject ON gatelist_approvals (subject);
CREATE INDEX ix_gatelist_retries_expires ON gatelist_retries (expires);
CREATE INDEX ix_gatelist_turns_conversation ON gatelist_turns (conversation);
COMMIT;

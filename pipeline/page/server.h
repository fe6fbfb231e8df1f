// The page's web server, which all the cameras of a site share.
#pragma once

#include "pipeline/page/access.h"
#include "pipeline/page/board.h"

// Starts the server if this stage is the first to ask, and gives the board of the stage's input.
// That lasts as long as the site.
kg_status kg_page_join(kg_board **board, const kg_stage *stage, const kg_access_settings *settings);
